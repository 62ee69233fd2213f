//! The JSON of one challenge, field for field. Upstream's own types hide their fields.

use blstrs::Scalar;
use serde::{Deserialize, Serialize};

/// A field element, little-endian, that may not be canonical.
pub(super) type Bytes = [u8; 32];

pub(super) fn to_bytes(elements: &[Scalar]) -> Vec<Bytes> {
    elements.iter().map(Scalar::to_bytes_le).collect()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    pub comm_d_proofs: MerkleProof,
    pub comm_r_last_proof: MerkleProof,
    pub replica_column_proofs: Columns,
    pub labeling_proofs: Vec<Labeling>,
    pub encoding_proof: Labeling,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Columns {
    pub c_x: ColumnProof,
    pub drg_parents: Vec<ColumnProof>,
    pub exp_parents: Vec<ColumnProof>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ColumnProof {
    pub column: Column,
    pub inclusion_proof: MerkleProof,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Column {
    pub index: u64,
    pub rows: Vec<Bytes>,
    /// A marker that upstream writes as `null` and needs when reading.
    #[serde(skip_deserializing)]
    pub _h: (),
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Labeling {
    pub parents: Vec<Bytes>,
    pub layer_index: usize,
    pub node: u64,
}

impl Labeling {
    pub(super) fn new(layer: usize, node: u64, parents: &[Scalar]) -> Self {
        Self {
            parents: to_bytes(parents),
            layer_index: layer,
            node,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct MerkleProof {
    pub data: ProofData,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ProofData {
    Single {
        root: Bytes,
        leaf: Bytes,
        path: Path,
    },
    Sub {
        base_proof: Path,
        sub_proof: Path,
        root: Bytes,
        leaf: Bytes,
    },
    Top {
        base_proof: Path,
        sub_proof: Path,
        top_proof: Path,
        root: Bytes,
        leaf: Bytes,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Path {
    pub path: Vec<Level>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Level {
    pub hashes: Vec<Bytes>,
    pub index: usize,
}

impl MerkleProof {
    /// A proof whose top `joining` levels, at most two, are each listed apart.
    pub(super) fn new(leaf: Bytes, mut levels: Vec<Level>, joining: usize, root: Bytes) -> Self {
        let mut top_level = || Path {
            path: levels.split_off(levels.len() - 1),
        };
        let data = match joining {
            0 => ProofData::Single {
                path: Path { path: levels },
                root,
                leaf,
            },
            1 => ProofData::Sub {
                sub_proof: top_level(),
                base_proof: Path { path: levels },
                root,
                leaf,
            },
            _ => ProofData::Top {
                top_proof: top_level(),
                sub_proof: top_level(),
                base_proof: Path { path: levels },
                root,
                leaf,
            },
        };
        Self { data }
    }

    /// The leaf, all levels from there upwards, and the root.
    pub(super) fn parts(&self) -> (&Bytes, Vec<&Level>, &Bytes) {
        let (leaf, paths, root) = match &self.data {
            ProofData::Single { root, leaf, path } => (leaf, vec![path], root),
            ProofData::Sub {
                base_proof,
                sub_proof,
                root,
                leaf,
            } => (leaf, vec![base_proof, sub_proof], root),
            ProofData::Top {
                base_proof,
                sub_proof,
                top_proof,
                root,
                leaf,
            } => (leaf, vec![base_proof, sub_proof, top_proof], root),
        };
        let levels = paths.into_iter().flat_map(|path| &path.path).collect();
        (leaf, levels, root)
    }
}
