//! What can go wrong.

use porep_circuit::merkle::PathFault;

use crate::{CircuitId, Kind, SectorSize};

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was refused or not proved. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kind is PoRep, whose input is a C1.
    #[error("a PoRep proof is made from a C1, not from a list of vanilla proofs")]
    PoRep,
    /// The number is not one of this kind's proof types.
    #[error("registered_proof {number} is not a type of {kind} proof")]
    ProofType {
        /// The request's kind.
        kind: Kind,
        /// The request's `registered_proof`.
        number: u64,
    },
    /// The sector size is given, and is not the proof type's.
    #[error("sector_size is {found}, but registered_proof is for {expected} sectors")]
    SectorSize {
        /// The proof type's size.
        expected: SectorSize,
        /// The request's `sector_size`.
        found: u64,
    },
    /// A commitment or the randomness has the wrong length.
    #[error("{field} has {found} bytes, but needs 32")]
    FieldLength {
        /// The request's field.
        field: &'static str,
        /// Its length.
        found: usize,
    },
    /// A commitment or the randomness is not below the field's modulus.
    #[error("{0} is not a little-endian field element")]
    NotCanonical(&'static str),
    /// There are too few or too many vanilla proofs.
    #[error("there are {found} vanilla proofs, but {circuit} takes {}", range(*least, *most))]
    ProofCount {
        /// The circuit.
        circuit: CircuitId,
        /// The fewest that it takes.
        least: usize,
        /// The most that it takes.
        most: usize,
        /// The number given.
        found: usize,
    },
    /// Two vanilla proofs differ and are of one sector.
    #[error("sector {0} has two different vanilla proofs")]
    RepeatedSector(u64),
    /// The first vanilla proof that is wrong.
    #[error("vanilla proof {index}: {fault}")]
    Vanilla {
        /// Its place in the request, from 0.
        index: usize,
        /// What is wrong with it.
        fault: Fault,
    },
    /// The text is not a request in JSON.
    #[error("not the JSON of a proof request: {0}")]
    Json(String),
    /// The task is for another circuit than the prover's.
    #[error("the request needs the {needed} key, but this prover holds {loaded}")]
    WrongCircuit {
        /// The task's circuit.
        needed: CircuitId,
        /// The prover's circuit.
        loaded: CircuitId,
    },
    /// The caller cancelled the work.
    #[error("the proof was cancelled")]
    Cancelled,
    /// A proof does not have the length that its statement calls for.
    #[error("the proof has {found} bytes, but needs {expected}")]
    ProofLength {
        /// The statement's length of proof.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// The threads for the work could not be started.
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// The circuit could not be run.
    #[error(transparent)]
    Circuit(r1cs_synth::Error),
    /// A key was refused, a device failed, or a partition has no valid proof.
    #[error(transparent)]
    Proving(#[from] porep_c2::Error),
}

impl From<r1cs_synth::Error> for Error {
    fn from(error: r1cs_synth::Error) -> Self {
        match error {
            r1cs_synth::Error::Stopped => Self::Cancelled,
            other => Self::Circuit(other),
        }
    }
}

fn range(least: usize, most: usize) -> String {
    match least == most {
        true => least.to_string(),
        false => format!("{least} to {most}"),
    }
}

/// What is wrong with one vanilla proof. Challenges count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It is far longer than any vanilla proof.
    #[error("it has {0} bytes, and no vanilla proof is that long")]
    TooLong(usize),
    /// It ends early.
    #[error("it is cut short, or is a proof of another kind")]
    Cut,
    /// It is not bincode of the right type.
    #[error("it is not this kind's bincode: {0}")]
    Bincode(bincode::Error),
    /// A list has the wrong length.
    #[error("it has {found} {what}, but needs {expected}")]
    Count {
        /// What the list holds.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length for this proof type.
        expected: usize,
    },
    /// A value is not below the field's modulus.
    #[error("its {0} is not a field element")]
    NotCanonical(&'static str),
    /// A Merkle path is wrong in itself, or opens another node than the challenge.
    #[error("challenge {challenge}: the path in {tree} {fault}")]
    Path {
        /// The challenge.
        challenge: usize,
        /// The tree.
        tree: &'static str,
        /// What is wrong with the path.
        fault: PathFault,
    },
    /// A path is from another tree than the one committed to.
    #[error("challenge {challenge}: the path in {tree} does not belong to {commitment}")]
    Commitment {
        /// The challenge.
        challenge: usize,
        /// The tree.
        tree: &'static str,
        /// The commitment.
        commitment: &'static str,
    },
    /// The new replica's node is not the encoding of the new data.
    #[error("challenge {0}: the new replica's node does not encode the new data")]
    Encoding(usize),
    /// The partition's nodes near the top of tree D are not under the root.
    #[error("its apex leaves do not lead to comm_d_new")]
    Apex,
}

impl Fault {
    pub(crate) fn unless_count(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if found != expected {
            return Err(Self::Count {
                what,
                found,
                expected,
            });
        }
        Ok(())
    }
}
