//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Query;

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a key, a witness or a proof was refused, or why proving failed.
///
/// Each message includes its cause. A fault that ends a batch is cloned for each of its witnesses.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{path:?}: {cause}")]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: Arc<io::Error>,
    },
    /// A file that was to be created exists already, and was left as it is.
    #[error("{0:?} already exists, and keys are never overwritten")]
    Exists(PathBuf),
    /// A key file is damaged, or belongs to another circuit.
    #[error("{path:?} is not a usable key: {fault}")]
    Key {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: KeyFault,
    },
    /// The circuit does not fit the largest domain of the field.
    #[error("the circuit has {0} constraints and inputs; at most 2^32 fit")]
    TooManyRows(usize),
    /// No key exists for a circuit with a private variable that no constraint mentions.
    #[error("private variable {0} occurs in no constraint")]
    Unconstrained(usize),
    /// A witness does not fit the circuit.
    #[error("{0}")]
    Witness(Arc<r1cs_synth::Error>),
    /// A caller's rows, public inputs or proof bytes have the wrong length.
    #[error("expected {expected} {what}, got {found}")]
    Count {
        /// What was counted.
        what: &'static str,
        /// How many are needed.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// One of a proof's three elements is not a finite point of its prime-order group.
    #[error("element {0} of the proof is not a valid group element")]
    ProofElement(char),
    /// A proof does not hold for the public inputs.
    #[error("the proof does not verify")]
    InvalidProof,
    /// A proof that was just made does not verify, and was withheld.
    #[error(
        "the proof made on {device} does not verify: the witness does not satisfy the circuit, \
         the key is not this circuit's, or the device is faulty"
    )]
    ProofWithheld {
        /// The device that computed it.
        device: String,
    },
    /// The operating system gave no random bytes.
    #[error("no randomness from the operating system: {0}")]
    Randomness(Arc<rand_core::Error>),
    /// A GPU failed, or has too little memory.
    #[error("{0}")]
    Gpu(gpu_device::Error),
    /// The host has too little memory for the least that must be pinned.
    #[error("not enough RAM to pin: {needed} bytes needed, {available} available")]
    HostMemory {
        /// The least that must be pinned.
        needed: usize,
        /// The limit.
        available: usize,
    },
    /// The list of GPUs is empty.
    #[error("the GPU back end was given no device")]
    NoDevice,
    /// A back end could not be set up.
    #[error("{0}")]
    Device(Arc<dyn std::error::Error + Send + Sync>),
}

/// What is wrong with the bytes of a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyFault {
    /// The bytes end too soon.
    #[error("expected at least {expected} bytes, to the end of {part}, but it has {found}")]
    Short {
        /// The first part that is incomplete.
        part: String,
        /// Where that part ends.
        expected: u64,
        /// The number of bytes there are.
        found: u64,
    },
    /// A list has another length than the circuit, or the rest of the key, calls for.
    #[error("expected {expected} points in {part}, but it has {found}")]
    Count {
        /// The list.
        part: String,
        /// The length called for.
        expected: usize,
        /// The length that the key states.
        found: usize,
    },
    /// A point of the verifying key is invalid.
    #[error("expected {0} of the verifying key to be a finite point of the prime-order group")]
    VerifyingPoint(String),
    /// A point of a query is invalid.
    #[error("expected point {index} of {query} to be a finite, uncompressed point on the curve")]
    QueryPoint {
        /// The query.
        query: Query,
        /// The point's position in it.
        index: usize,
    },
}

impl From<r1cs_synth::Error> for Error {
    fn from(cause: r1cs_synth::Error) -> Self {
        Self::Witness(Arc::new(cause))
    }
}

impl Error {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.kind() {
            io::ErrorKind::AlreadyExists => Self::Exists(path),
            _ => Self::Io {
                path,
                cause: Arc::new(cause),
            },
        }
    }

    pub(crate) fn key(path: &Path, fault: KeyFault) -> Self {
        Self::Key {
            path: path.to_owned(),
            fault,
        }
    }

    pub(crate) fn device(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Device(Arc::new(cause))
    }
}

/// Fails with [`Error::Count`] unless the two agree.
pub(crate) fn expect_count(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::Count {
            what,
            expected,
            found,
        })
    }
}
