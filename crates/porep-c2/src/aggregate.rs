//! SnarkPack aggregates of Groth16 proofs, made and checked by bellperson with keys that we load.

use std::fmt;

use bellperson::groth16::{
    self,
    aggregate::{self, AggregateProof, AggregateVersion, GenericSRS},
};
use blstrs::{Bls12, Scalar};
use groth16_prover::Proof;
use rand_core::OsRng;

use crate::{Error, Result, VerifyingKey};

/// The version that the chain requires.
const VERSION: AggregateVersion = AggregateVersion::V2;

/// As much of SnarkPack's structured reference string as one sector needs.
///
/// An aggregate holds a power of two of proofs, at least two, and the last proof is repeated to
/// fill it. Its `transcript` binds it to whatever decides the public inputs.
#[derive(Clone)]
pub struct Srs(pub(crate) GenericSRS<Bls12>);

impl Srs {
    /// The most proofs in one aggregate. A non-interactive sector has at most 126.
    pub const MAX_PROOFS: usize = 128;

    /// The length of an aggregate of so many proofs.
    pub fn aggregate_bytes(proofs: usize) -> usize {
        const G1: usize = 48;
        const G2: usize = 96;
        const GT: usize = 288;
        const FIXED: usize = 5 * GT + 7 * G1 + 5 * G2 + size_of::<u32>();
        const EACH_HALVING: usize = 10 * GT + 2 * G1;
        FIXED + EACH_HALVING * padded_count(proofs).ilog2() as usize
    }

    /// Aggregates proofs. They are not checked.
    pub fn aggregate(&self, transcript: &[u8], proofs: &[Proof]) -> Result<Vec<u8>> {
        let convert = |proof: &Proof| groth16::Proof {
            a: proof.a(),
            b: proof.b(),
            c: proof.c(),
        };
        let proofs = self.padded(proofs.iter().map(convert).collect())?;
        let key = self.0.specialize_prover(proofs.len());
        let aggregate =
            aggregate::aggregate_proofs(&key, transcript, &proofs, VERSION).map_err(malformed)?;
        let mut bytes = Vec::new();
        aggregate.write(&mut bytes).map_err(malformed)?;
        Ok(bytes)
    }

    /// Checks that `aggregate` holds a valid proof for each of these lists of public inputs.
    pub fn verify(
        &self,
        key: &VerifyingKey,
        transcript: &[u8],
        public_inputs: &[Vec<Scalar>],
        mut aggregate: &[u8],
    ) -> Result<()> {
        let inputs = self.padded(public_inputs.to_vec())?;
        let proof = AggregateProof::read(&mut aggregate).map_err(malformed)?;
        if !aggregate.is_empty() {
            return Err(malformed("other bytes follow it"));
        }
        let key = groth16::VerifyingKey::read(&key.to_bytes()[..]).map_err(malformed)?;
        let (srs, key) = (
            self.0.specialize_vk(inputs.len()),
            groth16::prepare_verifying_key(&key),
        );
        let holds = aggregate::verify_aggregate_proof(
            &srs, &key, OsRng, &inputs, &proof, transcript, VERSION,
        );
        holds
            .map_err(malformed)?
            .then_some(())
            .ok_or(groth16_prover::Error::InvalidProof.into())
    }

    /// Repeats the last item. bellperson would panic on a count that the string is too short for.
    fn padded<T: Clone>(&self, mut items: Vec<T>) -> Result<Vec<T>> {
        let (found, most) = (items.len(), self.0.g_alpha_powers.len() / 2);
        match items.last() {
            Some(last) if padded_count(found) <= most => {
                items.resize(padded_count(found), last.clone());
                Ok(items)
            }
            _ => Err(malformed(format!(
                "the .srs serves 1 to {most} proofs, not {found}"
            ))),
        }
    }
}

impl fmt::Debug for Srs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Srs").finish_non_exhaustive()
    }
}

fn padded_count(proofs: usize) -> usize {
    proofs.next_power_of_two().max(2)
}

fn malformed(cause: impl ToString) -> Error {
    Error::Aggregate(cause.to_string())
}
