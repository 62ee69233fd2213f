//! The JSON of one challenge, field for field. Upstream's own types hide their fields.

use blstrs::Scalar;
use serde::{Deserialize, Serialize};

use crate::merkle::MerkleProof;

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
