//! Verification of a sector's proof against its statement.

use groth16_prover::{Proof, VerifyingKey};
use porep_circuit::{ProofType, SectorIdentity, Statement, Variant};
use rayon::prelude::*;

use crate::{Error, Result};

/// The length of a proof of this type: one Groth16 proof for each partition, with no header.
///
/// Non-interactive types are refused, as they are by everything that proves or verifies.
pub fn proof_bytes(proof_type: ProofType) -> Result<usize> {
    match proof_type.variant {
        Variant::NonInteractive => Err(Error::NonInteractive(proof_type)),
        _ => Ok(proof_type.partitions() * Proof::BYTES),
    }
}

/// Checks that the statement is about this miner's sector of this number, as the chain would.
pub fn check_identity(statement: &Statement, identity: &SectorIdentity) -> Result<()> {
    if !statement.belongs_to(identity) {
        return Err(Error::WrongSector {
            sector: identity.sector,
        });
    }
    Ok(())
}

/// Checks each partition's proof against the public inputs that follow from `statement`.
///
/// This takes `replica_id` as given. The chain also does what [`check_identity`] does.
pub fn verify(key: &VerifyingKey, statement: &Statement, proof: &[u8]) -> Result<()> {
    let proof_type = statement.proof_type;
    let expected = proof_bytes(proof_type)?;
    if proof.len() != expected {
        return Err(Error::ProofLength {
            proof_type,
            expected,
            found: proof.len(),
        });
    }
    let partitions = proof
        .par_chunks(Proof::BYTES)
        .zip(statement.public_inputs());
    let failure = partitions
        .enumerate()
        .find_map_first(|(partition, (bytes, inputs))| {
            let verdict = Proof::from_bytes(bytes).and_then(|proof| key.verify(&proof, &inputs));
            verdict
                .err()
                .map(|cause| Error::Partition { partition, cause })
        });
    failure.map_or(Ok(()), Err)
}
