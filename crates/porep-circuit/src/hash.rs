//! The hashes of sealing, outside the circuit.

use blstrs::Scalar;
use filecoin_hashers::{POSEIDON_CONSTANTS_2, POSEIDON_CONSTANTS_8, POSEIDON_CONSTANTS_11};
use neptune::Poseidon;
use sha2::{Digest, Sha256};

use crate::{Challenge, HASHED_PARENTS};

/// Poseidon of a tree node's children, of a column, or of `comm_c` and `comm_r_last`.
pub(crate) fn poseidon(preimage: &[Scalar]) -> Scalar {
    match preimage.len() {
        2 => Poseidon::new_with_preimage(preimage, &POSEIDON_CONSTANTS_2).hash(),
        8 => Poseidon::new_with_preimage(preimage, &POSEIDON_CONSTANTS_8).hash(),
        11 => Poseidon::new_with_preimage(preimage, &POSEIDON_CONSTANTS_11).hash(),
        arity => unreachable!("no tree or column has arity {arity}"),
    }
}

/// The field element that is the low 254 bits of `bytes`, read little-endian.
pub(crate) fn truncate(mut bytes: [u8; 32]) -> Scalar {
    bytes[31] &= 0x3f;
    Scalar::from_bytes_le(&bytes).expect("the modulus exceeds 2^254")
}

fn sha256(mut hasher: Sha256, elements: &[Scalar]) -> Scalar {
    for element in elements {
        hasher.update(element.to_bytes_le());
    }
    truncate(hasher.finalize().into())
}

/// A node of tree D, from its two children.
pub(crate) fn tree_d_node(children: &[Scalar]) -> Scalar {
    sha256(Sha256::new(), children)
}

/// The labels that are hashed into a node's label in `layer`, which counts from 1: those of its DRG
/// parents in that layer and, past the first, of its expander parents in the one before, repeated.
pub(crate) fn hashed_parents<'a>(
    layer: usize,
    drg_columns: impl Iterator<Item = &'a [Scalar]>,
    expander_columns: impl Iterator<Item = &'a [Scalar]>,
) -> Vec<Scalar> {
    let mut distinct: Vec<_> = drg_columns.map(|labels| labels[layer - 1]).collect();
    if layer > 1 {
        distinct.extend(expander_columns.map(|labels| labels[layer - 2]));
    }
    distinct.into_iter().cycle().take(HASHED_PARENTS).collect()
}

/// The label of `node` in `layer`, from its [`hashed_parents`].
pub(crate) fn label(replica_id: Scalar, layer: usize, node: u64, parents: &[Scalar]) -> Scalar {
    let header = Sha256::new()
        .chain_update(replica_id.to_bytes_le())
        .chain_update((layer as u32).to_be_bytes())
        .chain_update(node.to_be_bytes())
        .chain_update([0; 20]);
    sha256(header, parents)
}

impl Challenge {
    /// The challenged node's [`hashed_parents`].
    pub(crate) fn hashed_parents(&self, layer: usize) -> Vec<Scalar> {
        hashed_parents(
            layer,
            self.drg_parents.iter().map(|column| &column.labels[..]),
            (self.expander_parents.iter()).map(|column| &column.labels[..]),
        )
    }
}
