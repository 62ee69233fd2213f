//! The checks that a request passes before it may wait. None of them reads a vanilla proof.

use porep_c2::SectorSize;
use tonic::Status;

use crate::{
    CircuitId, Kind,
    proto::{Priority, ProofKind, SubmitProofRequest},
};

const MAX_ID_BYTES: usize = 256;

/// A well-formed request.
pub(crate) struct Request {
    pub message: SubmitProofRequest,
    pub circuit: CircuitId,
    pub priority: Priority,
    /// The memory that its inputs hold.
    pub bytes: u64,
    /// Of every field that can affect the proof.
    pub digest: blake3::Hash,
}

impl Request {
    /// Checks and hashes `message`, which takes some milliseconds for a large one.
    pub fn new(message: SubmitProofRequest) -> Result<Self, Status> {
        let (circuit, priority) = check(&message).map_err(Status::invalid_argument)?;
        let mut hasher = blake3::Hasher::new();
        let numbers = [
            circuit.kind as u64,
            circuit.size.bytes(),
            message.registered_proof,
            message.sector_number,
            message.miner_id,
            message.partition_index.into(),
        ];
        for number in numbers {
            hasher.update(&number.to_le_bytes());
        }
        let fields = [
            &message.vanilla_proof,
            &message.randomness,
            &message.comm_r_old,
            &message.comm_r_new,
            &message.comm_d_new,
        ];
        let mut bytes = 0;
        for field in fields.into_iter().chain(&message.vanilla_proofs) {
            hasher.update(&field.len().to_le_bytes()).update(field);
            bytes += (size_of_val(field) + field.len()) as u64;
        }
        Ok(Self {
            message,
            circuit,
            priority,
            bytes,
            digest: hasher.finalize(),
        })
    }
}

fn check(message: &SubmitProofRequest) -> Result<(CircuitId, Priority), String> {
    if message.request_id.len() > MAX_ID_BYTES {
        return Err(format!("request_id is longer than {MAX_ID_BYTES} bytes"));
    }
    let kind = match message.proof_kind() {
        ProofKind::PorepSealCommit => Kind::PoRep,
        ProofKind::SnapDealsUpdate => Kind::Snap,
        ProofKind::WindowPostPartition => Kind::WindowPoSt,
        ProofKind::WinningPost => Kind::WinningPoSt,
        ProofKind::Unspecified => {
            return Err(format!("proof_kind is {}, not 1 to 4", message.proof_kind));
        }
    };
    let priority = match Priority::try_from(message.priority) {
        Ok(Priority::Unspecified) => default_priority(kind),
        Ok(priority) => priority,
        Err(_) => return Err(format!("priority is {}, not 0 to 4", message.priority)),
    };
    let size = sector_size(kind, message)?;
    check_inputs(kind, message)?;
    Ok((CircuitId { kind, size }, priority))
}

/// The size that `registered_proof` implies, which `sector_size` must agree with unless it is 0.
/// A C1 names its own proof type, so for PoRep either field is enough.
fn sector_size(kind: Kind, message: &SubmitProofRequest) -> Result<SectorSize, String> {
    let (number, bytes) = (message.registered_proof, message.sector_size);
    let (first, last) = match kind {
        Kind::PoRep => (0, 19),
        Kind::Snap | Kind::WinningPoSt => (0, 4),
        Kind::WindowPoSt => (5, 14),
    };
    if !(first..=last).contains(&number) {
        return Err(format!(
            "registered_proof is {number}, but those of {kind} are {first} to {last}"
        ));
    }
    let implied = SectorSize::ALL[number as usize % SectorSize::ALL.len()];
    match SectorSize::from_bytes(bytes) {
        Some(size) if size == implied || kind == Kind::PoRep => Ok(size),
        None if bytes == 0 => Ok(implied),
        _ => Err(format!(
            "sector_size is {bytes}, but registered_proof {number} is for {implied} sectors"
        )),
    }
}

fn check_inputs(kind: Kind, message: &SubmitProofRequest) -> Result<(), String> {
    let words = match kind {
        Kind::PoRep if message.vanilla_proof.is_empty() => {
            return Err("vanilla_proof is empty".into());
        }
        Kind::PoRep => vec![],
        _ if message.vanilla_proofs.is_empty() => return Err("vanilla_proofs is empty".into()),
        Kind::Snap => vec![
            ("comm_r_old", &message.comm_r_old),
            ("comm_r_new", &message.comm_r_new),
            ("comm_d_new", &message.comm_d_new),
        ],
        Kind::WindowPoSt | Kind::WinningPoSt => vec![("randomness", &message.randomness)],
    };
    match words.iter().find(|(_, word)| word.len() != 32) {
        Some((name, word)) => Err(format!("{name} has {} bytes, not 32", word.len())),
        None => Ok(()),
    }
}

fn default_priority(kind: Kind) -> Priority {
    match kind {
        Kind::PoRep | Kind::Snap => Priority::Normal,
        Kind::WindowPoSt => Priority::High,
        Kind::WinningPoSt => Priority::Critical,
    }
}
