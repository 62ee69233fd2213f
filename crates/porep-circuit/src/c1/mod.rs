//! The output of seal commit phase 1: reading, checking and writing it.

mod check;
mod error;
mod json;
mod paths;
mod read;
mod split;
mod write;

pub use error::{C1Error, Fault, Opened};
pub use read::{MAX_C1_BYTES, read_limited};

use crate::{Partition, ProofType, SectorSize, Statement};

/// A C1 output that is known to satisfy the circuit.
///
/// Every way of reading one checks all of it: counts and lengths, that each number is a field
/// element, that the nodes opened are the challenges and their parents, every Merkle path, every
/// label and the encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct C1 {
    pub(crate) statement: Statement,
    pub(crate) partitions: Vec<Partition>,
    pub(crate) sector_number: Option<u64>,
}

impl C1 {
    /// What the proof will claim.
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    /// The registered proof.
    pub fn proof_type(&self) -> ProofType {
        self.statement.proof_type
    }

    /// The sector's size.
    pub fn size(&self) -> SectorSize {
        self.statement.proof_type.size
    }

    /// The circuit's inputs, one set for each Groth16 proof.
    pub fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// The sector number that lotus-bench's wrapper gave, if the C1 came in one. It is unchecked.
    pub fn sector_number(&self) -> Option<u64> {
        self.sector_number
    }
}
