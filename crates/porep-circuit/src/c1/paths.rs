//! Checks the Merkle paths of one C1, and says which opening is at fault.

use blstrs::Scalar;

use super::{Fault, Opened, json::Bytes};
use crate::{
    Opening,
    merkle::{MerkleProof, PathFault, Paths, Tree},
};

/// Checks that `proof` leads from leaf `node` to its own root, and returns that root too.
pub(super) fn check_path(
    paths: &Paths,
    opened: Opened,
    proof: &MerkleProof,
    node: u64,
) -> Result<(Opening, Scalar), Fault> {
    let tree = match opened {
        Opened::Data => Tree::D,
        Opened::Replica => Tree::R,
        _ => Tree::C,
    };
    paths.check(tree, proof, node).map_err(|fault| match fault {
        PathFault::Shape => Fault::PathShape(opened),
        PathFault::WrongNode { found, expected } => Fault::WrongNode {
            opened,
            found,
            expected,
        },
        PathFault::NotCanonical => Fault::NotCanonical(opened),
        PathFault::Root => Fault::Path(opened),
    })
}

pub(super) fn expect_node(opened: Opened, found: u64, expected: u64) -> Result<(), Fault> {
    if found != expected {
        return Err(Fault::WrongNode {
            opened,
            found,
            expected,
        });
    }
    Ok(())
}

fn element(opened: Opened, bytes: &Bytes) -> Result<Scalar, Fault> {
    Option::from(Scalar::from_bytes_le(bytes)).ok_or(Fault::NotCanonical(opened))
}

pub(super) fn elements(opened: Opened, values: &[Bytes]) -> Result<Vec<Scalar>, Fault> {
    values.iter().map(|bytes| element(opened, bytes)).collect()
}
