//! From a [`C1`] to the JSON that upstream writes.

use std::collections::BTreeMap;

use blstrs::Scalar;
use serde::Serialize;

use super::{
    C1,
    json::{self, Bytes, to_bytes},
};
use crate::{
    Challenge, Column, Opening, Partition, ProofType, SectorSize, Variant, hash,
    merkle::{MerkleProof, Tree},
};

#[derive(Serialize)]
struct Document {
    registered_proof: String,
    vanilla_proofs: BTreeMap<String, Vec<Vec<json::Challenge>>>,
    comm_r: Bytes,
    comm_d: Bytes,
    replica_id: Bytes,
    seed: Bytes,
    ticket: Bytes,
}

impl C1 {
    /// The bare JSON, byte for byte as `filecoin-proofs-api` writes it.
    pub fn to_json(&self) -> Vec<u8> {
        let size = self.size();
        let tree_shape = ProofType {
            size,
            variant: Variant::V1,
        };
        let proofs = self.partitions.iter().map(|partition| {
            let writer = Writer { size, partition };
            let challenges = partition.challenges.iter();
            challenges.map(|c| writer.challenge(c)).collect()
        });
        let statement = &self.statement;
        serde_json::to_vec(&Document {
            registered_proof: statement.proof_type.to_string(),
            vanilla_proofs: [(tree_shape.to_string(), proofs.collect())].into(),
            comm_r: statement.comm_r.to_bytes_le(),
            comm_d: statement.comm_d.to_bytes_le(),
            replica_id: statement.replica_id.to_bytes_le(),
            seed: statement.seed,
            ticket: statement.ticket,
        })
        .expect("numbers, lists and maps with string keys always serialise")
    }
}

struct Writer<'a> {
    size: SectorSize,
    partition: &'a Partition,
}

impl Writer<'_> {
    fn challenge(&self, challenge: &Challenge) -> json::Challenge {
        let (node, layers) = (challenge.node, self.size.layers());
        let labeling = |layer| json::Labeling::new(layer, node, &challenge.hashed_parents(layer));
        let label = |layer| {
            let parents = challenge.hashed_parents(layer);
            hash::label(self.partition.replica_id, layer, node, &parents)
        };
        let labels: Vec<_> = (1..=layers).map(label).collect();
        let parents = |columns: &[Column]| {
            let proofs = columns.iter().map(|c| self.column(&c.labels, &c.opening));
            proofs.collect()
        };
        json::Challenge {
            comm_d_proofs: self.path(Tree::D, &challenge.data),
            comm_r_last_proof: self.path(Tree::R, &challenge.replica),
            replica_column_proofs: json::Columns {
                c_x: self.column(&labels, &challenge.column_path),
                drg_parents: parents(&challenge.drg_parents),
                exp_parents: parents(&challenge.expander_parents),
            },
            labeling_proofs: (1..=layers).map(labeling).collect(),
            encoding_proof: labeling(layers),
        }
    }

    fn column(&self, labels: &[Scalar], opening: &Opening) -> json::ColumnProof {
        json::ColumnProof {
            column: json::Column {
                index: opening.index,
                rows: to_bytes(labels),
                _h: (),
            },
            inclusion_proof: self.path(Tree::C, opening),
        }
    }

    fn path(&self, tree: Tree, opening: &Opening) -> MerkleProof {
        let root = match tree {
            Tree::D => self.partition.comm_d,
            Tree::C => self.partition.comm_c,
            Tree::R => self.partition.comm_r_last,
        };
        MerkleProof::new(tree, self.size, opening, root)
    }
}
