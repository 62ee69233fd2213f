//! Checks each challenge against the statement: all that the circuit enforces, and that the parts
//! of a C1 which the circuit does not read agree with those that it does.
//!
//! Upstream's `verify_all_partitions` cannot do this job. It accepts a wrong sibling in tree D or R
//! and an empty list of partitions, and panics on a short column or a non-canonical element.

use blstrs::Scalar;
use rayon::prelude::*;

use super::{
    C1, C1Error, Fault, Opened, json,
    paths::{check_path, elements, expect_node},
};
use crate::{Challenge, ChallengedNode, Column, Partition, Statement, hash, merkle::Paths};

/// Parses and checks the challenges, whose JSON `outline` locates in `objects`.
pub(super) fn check(
    statement: Statement,
    outline: &[Vec<u32>],
    objects: &[&[u8]],
) -> Result<C1, C1Error> {
    let proof_type = statement.proof_type;
    if outline.len() != proof_type.partitions() {
        return Err(C1Error::Partitions {
            proof_type,
            found: outline.len(),
        });
    }
    let expected = proof_type.size.challenges();
    if let Some(partition) = outline.iter().position(|list| list.len() != expected) {
        return Err(C1Error::Challenges {
            partition,
            found: outline[partition].len(),
            expected,
        });
    }

    let checker = Checker {
        statement: &statement,
        paths: Paths::new(proof_type.size),
    };
    let nodes = statement.challenges().concat();
    // All results are collected so that the fault reported is the first, whatever the timing.
    let results: Vec<_> = (outline.concat().into_par_iter().zip(&nodes))
        .with_max_len(1)
        .map(|(object, nodes)| {
            let text = objects.get(object as usize).ok_or(Fault::NotAnObject)?;
            checker.challenge(&serde_json::from_slice(text).map_err(Fault::Json)?, nodes)
        })
        .collect();

    let mut partitions: Vec<Partition> = Vec::new();
    for (i, result) in results.into_iter().enumerate() {
        let (partition, challenge) = (i / expected, i % expected);
        let checked = result.map_err(|fault| C1Error::Challenge {
            partition,
            challenge,
            fault,
        })?;
        if challenge == 0 {
            // Every challenge's roots hash to comm_r, so they are the same in all.
            partitions.push(Partition {
                replica_id: statement.replica_id,
                comm_d: statement.comm_d,
                comm_r: statement.comm_r,
                comm_c: checked.comm_c,
                comm_r_last: checked.comm_r_last,
                challenges: Vec::with_capacity(expected),
            });
        }
        partitions[partition].challenges.push(checked.challenge);
    }
    Ok(C1 {
        statement,
        partitions,
        sector_number: None,
    })
}

struct Checker<'a> {
    statement: &'a Statement,
    paths: Paths,
}

struct Checked {
    challenge: Challenge,
    comm_c: Scalar,
    comm_r_last: Scalar,
}

impl Checker<'_> {
    fn challenge(&self, json: &json::Challenge, nodes: &ChallengedNode) -> Result<Checked, Fault> {
        let node = nodes.node;
        let columns = &json.replica_column_proofs;
        let (data, comm_d) = check_path(&self.paths, Opened::Data, &json.comm_d_proofs, node)?;
        let (replica, comm_r_last) =
            check_path(&self.paths, Opened::Replica, &json.comm_r_last_proof, node)?;
        let (own, comm_c) = self.column(Opened::Column, &columns.c_x, node)?;
        if comm_d != self.statement.comm_d {
            return Err(Fault::CommD);
        }
        if hash::poseidon(&[comm_c, comm_r_last]) != self.statement.comm_r {
            return Err(Fault::CommR);
        }

        let parents = |what, opened: fn(_) -> _, proofs: &[json::ColumnProof], nodes: &[u64]| {
            expect_count(what, proofs.len(), nodes.len())?;
            (proofs.iter().zip(nodes).enumerate())
                .map(
                    |(i, (proof, &node))| match self.column(opened(i), proof, node)? {
                        (column, root) if root == comm_c => Ok(column),
                        _ => Err(Fault::CommC(opened(i))),
                    },
                )
                .collect::<Result<Vec<_>, _>>()
        };
        let challenge = Challenge {
            node,
            data,
            replica,
            column_path: own.opening,
            drg_parents: parents(
                "DRG parents",
                Opened::DrgParent,
                &columns.drg_parents,
                &nodes.drg_parents,
            )?,
            expander_parents: parents(
                "expander parents",
                Opened::ExpanderParent,
                &columns.exp_parents,
                &nodes.expander_parents,
            )?,
        };
        self.labels_and_encoding(json, &challenge, &own.labels)?;
        Ok(Checked {
            challenge,
            comm_c,
            comm_r_last,
        })
    }

    /// Checks that `proof` opens the column of `node`, and returns its root too.
    fn column(
        &self,
        opened: Opened,
        proof: &json::ColumnProof,
        node: u64,
    ) -> Result<(Column, Scalar), Fault> {
        expect_node(opened, proof.column.index, node)?;
        if proof.column.rows.len() != self.statement.proof_type.size.layers() {
            return Err(Fault::ColumnHeight(opened));
        }
        let labels = elements(opened, &proof.column.rows)?;
        let (opening, root) = check_path(&self.paths, opened, &proof.inclusion_proof, node)?;
        if hash::poseidon(&labels) != opening.leaf {
            return Err(Fault::ColumnHash(opened));
        }
        Ok((Column { labels, opening }, root))
    }

    fn labels_and_encoding(
        &self,
        json: &json::Challenge,
        challenge: &Challenge,
        labels: &[Scalar],
    ) -> Result<(), Fault> {
        let layers = labels.len();
        expect_count("labeling proofs", json.labeling_proofs.len(), layers)?;
        for (layer, (&label, proof)) in (1..).zip(labels.iter().zip(&json.labeling_proofs)) {
            let parents = challenge.hashed_parents(layer);
            if hash::label(self.statement.replica_id, layer, challenge.node, &parents) != label {
                return Err(Fault::Label(layer));
            }
            if *proof != json::Labeling::new(layer, challenge.node, &parents) {
                return Err(Fault::LabelingProof(layer));
            }
        }
        if json.encoding_proof != json.labeling_proofs[layers - 1] {
            return Err(Fault::EncodingProof);
        }
        if challenge.data.leaf + labels[layers - 1] != challenge.replica.leaf {
            return Err(Fault::Encoding);
        }
        Ok(())
    }
}

fn expect_count(what: &'static str, found: usize, expected: usize) -> Result<(), Fault> {
    if found != expected {
        return Err(Fault::Count {
            what,
            found,
            expected,
        });
    }
    Ok(())
}
