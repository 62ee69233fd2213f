//! What can go wrong.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use porep_circuit::{C1Error, ProofType, SectorSize, circuit::WitnessError};

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sector was not proved, or a key or a proof was refused. Each message includes its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The C1 is malformed or inconsistent.
    #[error("{0}")]
    C1(Arc<C1Error>),
    /// The C1 is for another sector than the one named.
    #[error("the C1's replica_id is not that of sector {sector} of the given miner")]
    WrongSector {
        /// The sector that was named.
        sector: u64,
    },
    /// A file or directory could not be read or written.
    #[error("{path:?}: {cause}")]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// What the operating system said.
        cause: Arc<io::Error>,
    },
    /// A key file is absent.
    #[error("the {} key for {} sectors is missing: there is no {path:?}", circuit.kind, circuit.size)]
    MissingKey {
        /// The circuit that needs the key.
        circuit: crate::CircuitId,
        /// Where it was looked for.
        path: PathBuf,
    },
    /// The reference string for aggregates is absent.
    #[error("a non-interactive proof needs the .srs for aggregation, and there is no {0:?}")]
    MissingSrs(PathBuf),
    /// An aggregate cannot be read, or does not fit its keys.
    #[error("bad aggregate: {0}")]
    Aggregate(String),
    /// A circuit of another kind was named where only PoRep's will do.
    #[error("{0} is not a PoRep circuit")]
    NotPoRep(crate::CircuitId),
    /// A verifying key is not the manifest's, and test keys are not allowed.
    #[error(
        "{0:?} is not Filecoin's key: its digest is not the one in the manifest, \
         so it is damaged or a test key"
    )]
    UnlistedKey(PathBuf),
    /// A `.params` does not begin with the `.vk` beside it.
    #[error("{0:?} does not belong with the .vk beside it: it holds another verifying key")]
    MismatchedKeys(PathBuf),
    /// A `.params` does not have the manifest's digest.
    #[error("{path:?} is damaged: its digest is {found}, and the manifest expects {expected}")]
    Digest {
        /// The file.
        path: PathBuf,
        /// The manifest's digest.
        expected: String,
        /// The file's digest.
        found: String,
    },
    /// Test keys were to be written where real ones are kept.
    #[error("{0:?} is a directory for Filecoin's real keys; write test keys to another one")]
    ProductionDirectory(PathBuf),
    /// A manifest is not in the form of `parameters.json`.
    #[error("not a parameter manifest: {0}")]
    Manifest(Arc<serde_json::Error>),
    /// The RAM limit is too low for even one partition at a time.
    #[error(
        "not enough RAM for {size} sectors: {needed} bytes needed, {} available under {}",
        limit.bytes,
        limit.source
    )]
    RamLimit {
        /// The sector's size.
        size: SectorSize,
        /// The estimated need, in bytes.
        needed: u64,
        /// What the limit leaves beside other loaded keys.
        limit: groth16_prover::RamLimit,
    },
    /// The caller cancelled the sector.
    #[error("cancelled")]
    Cancelled,
    /// A proof does not have the length that its type calls for.
    #[error("the proof has {found} bytes, but one of {proof_type} has {expected}")]
    ProofLength {
        /// The statement's proof type.
        proof_type: ProofType,
        /// The length of its proofs.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// One partition's witness could not be computed.
    #[error("partition {partition}: {cause}")]
    Witness {
        /// The partition, from 0.
        partition: usize,
        /// Why.
        cause: Arc<WitnessError>,
    },
    /// One partition could not be proved, or its proof is invalid.
    #[error("partition {partition}: {cause}")]
    Partition {
        /// The partition, from 0.
        partition: usize,
        /// Why.
        cause: groth16_prover::Error,
    },
    /// There is no usable GPU.
    #[error(transparent)]
    Gpu(#[from] gpu_device::Error),
    /// A key is damaged or is another circuit's, or a device failed.
    #[error(transparent)]
    Groth16(#[from] groth16_prover::Error),
}

impl From<C1Error> for Error {
    fn from(error: C1Error) -> Self {
        Self::C1(Arc::new(error))
    }
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause: Arc::new(cause),
        }
    }
}
