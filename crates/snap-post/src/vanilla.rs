//! The bincode of vanilla proofs, field for field. Unlike upstream's types, these are the same for
//! every shape of tree, and can be checked without a panic.

use bincode::Options;
use blstrs::Scalar;
use porep_circuit::merkle::MerkleProof;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Fault;

/// The longest real one, a 64 GiB Snap partition, has about 0.6 MB.
const MAX_BYTES: usize = 1 << 20;

/// A field element, little-endian, that may not be canonical.
type Bytes = [u8; 32];

/// Upstream's `FallbackPoStSectorProof`.
#[derive(Serialize, Deserialize)]
pub(crate) struct PoSt {
    pub sector_id: u64,
    pub comm_r: Bytes,
    /// Always one.
    pub sectors: Vec<PoStSector>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PoStSector {
    pub inclusion_proofs: Vec<MerkleProof>,
    pub comm_c: Bytes,
    pub comm_r_last: Bytes,
}

/// Upstream's `PartitionProof`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Snap {
    pub comm_c: Bytes,
    pub apex_leafs: Vec<Bytes>,
    pub challenge_proofs: Vec<SnapChallenge>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapChallenge {
    pub proof_r_old: MerkleProof,
    pub proof_d_new: MerkleProof,
    pub proof_r_new: MerkleProof,
}

/// As `bincode::serialize` writes, but bytes that follow a value are an error.
fn options() -> impl Options {
    bincode::options().with_fixint_encoding()
}

/// A list's stated length costs nothing until its items are there: serde reserves little ahead.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    if bytes.len() > MAX_BYTES {
        return Err(Fault::TooLong(bytes.len()));
    }
    options().deserialize(bytes).map_err(|error| match *error {
        bincode::ErrorKind::Io(_) => Fault::Cut,
        _ => Fault::Bincode(error),
    })
}

pub(crate) fn encode(proof: &impl Serialize) -> Vec<u8> {
    options()
        .serialize(proof)
        .expect("numbers and lists always serialise")
}

pub(crate) fn element(what: &'static str, bytes: &Bytes) -> Result<Scalar, Fault> {
    Option::from(Scalar::from_bytes_le(bytes)).ok_or(Fault::NotCanonical(what))
}
