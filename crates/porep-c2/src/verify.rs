//! Verification of a sector's proof against its statement.

use blstrs::Scalar;
use groth16_prover::{Proof, VerifyingKey};
use porep_circuit::{ProofType, SectorIdentity, Statement, Variant};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::{Error, KeyStore, Origin, Result, Srs};

/// The length of a proof of this type on the chain: one Groth16 proof for each partition with no
/// header, or their aggregate if the type is non-interactive.
pub fn proof_bytes(proof_type: ProofType) -> usize {
    match proof_type.variant {
        Variant::NonInteractive => Srs::aggregate_bytes(proof_type.partitions()),
        _ => proof_type.partitions() * Proof::BYTES,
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

/// Checks a sector's circuit proofs, one for each partition, against the public inputs that follow
/// from `statement`. They are the whole proof of an interactive type; [`KeyStore::verify`] takes
/// the chain's proof of any type.
///
/// This takes `replica_id` as given. The chain also does what [`check_identity`] does.
pub fn verify(key: &VerifyingKey, statement: &Statement, proof: &[u8]) -> Result<()> {
    expect_length(
        statement,
        statement.proof_type.partitions() * Proof::BYTES,
        proof,
    )?;
    verify_partitions(key, &statement.public_inputs(), proof)
}

/// Checks concatenated Groth16 proofs of any circuit, one for each list of public inputs.
pub fn verify_partitions(
    key: &VerifyingKey,
    public_inputs: &[Vec<Scalar>],
    proof: &[u8],
) -> Result<()> {
    let partitions = public_inputs.par_iter().enumerate();
    let failure = partitions.find_map_first(|(partition, inputs)| {
        // The last takes all that is left, so that too many bytes are refused as too few are.
        let rest = proof.get(partition * Proof::BYTES..).unwrap_or_default();
        let bytes = match partition + 1 == public_inputs.len() {
            true => rest,
            false => rest.get(..Proof::BYTES).unwrap_or(rest),
        };
        let verdict = Proof::from_bytes(bytes).and_then(|proof| key.verify(&proof, inputs));
        verdict
            .err()
            .map(|cause| Error::Partition { partition, cause })
    });
    failure.map_or(Ok(()), Err)
}

/// The bytes of the partitions' proofs in order, or the first partition's failure.
pub fn join_partitions(proofs: &[groth16_prover::Result<Proof>]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (partition, proof) in proofs.iter().cloned().enumerate() {
        let proof = proof.map_err(|cause| Error::Partition { partition, cause })?;
        bytes.extend(proof.to_bytes());
    }
    Ok(bytes)
}

impl KeyStore {
    /// Checks a proof as the chain holds it, with keys from this store. The origin is
    /// [`Origin::Test`] if that of any key used is.
    ///
    /// This takes `replica_id` as given. The chain also does what [`check_identity`] does.
    pub fn verify(&self, statement: &Statement, proof: &[u8]) -> Result<Origin> {
        expect_length(statement, proof_bytes(statement.proof_type), proof)?;
        let (key, origin) = self.verifying_key(statement.proof_type.size)?;
        if statement.proof_type.variant != Variant::NonInteractive {
            return verify(&key, statement, proof).map(|()| origin);
        }
        let (srs, srs_origin) = self.srs()?;
        srs.verify(
            &key,
            &transcript(statement),
            &statement.public_inputs(),
            proof,
        )?;
        Ok(if origin == Origin::Test {
            origin
        } else {
            srs_origin
        })
    }
}

impl Srs {
    /// A non-interactive sector's proof for the chain, from its circuit proofs. It is verified.
    pub fn aggregate_sector(
        &self,
        key: &VerifyingKey,
        statement: &Statement,
        circuit_proofs: &[u8],
    ) -> Result<Vec<u8>> {
        expect_length(
            statement,
            statement.proof_type.partitions() * Proof::BYTES,
            circuit_proofs,
        )?;
        let proofs = circuit_proofs.chunks(Proof::BYTES).map(Proof::from_bytes);
        let transcript = transcript(statement);
        let bytes = self.aggregate(&transcript, &proofs.collect::<Result<Vec<_>, _>>()?)?;
        self.verify(key, &transcript, &statement.public_inputs(), &bytes)?;
        Ok(bytes)
    }
}

/// A non-interactive sector's challenges follow from `comm_r`, so its aggregate is bound to that.
fn transcript(statement: &Statement) -> [u8; 32] {
    Sha256::digest(statement.comm_r.to_bytes_le()).into()
}

fn expect_length(statement: &Statement, expected: usize, proof: &[u8]) -> Result<()> {
    if proof.len() != expected {
        return Err(Error::ProofLength {
            proof_type: statement.proof_type,
            expected,
            found: proof.len(),
        });
    }
    Ok(())
}
