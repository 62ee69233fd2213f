//! What happens to a sector between its C1 and its proof.

use std::{
    panic::resume_unwind,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use groth16_prover::{Job, Proof};
use porep_circuit::{C1, SectorSize, Statement, circuit};
use r1cs_synth::Witness;
use rayon::prelude::*;

use crate::{
    Error, Event, Prover, Result, SectorProof, VerifyingKey,
    pipeline::{Demand, Stages},
    proof_bytes, verify,
};

/// The witness of each partition, computed in parallel, exactly as a [`Prover`] does.
pub fn witnesses(c1: &C1) -> Result<Vec<Witness>> {
    let partitions = c1.partitions().par_iter().enumerate();
    partitions
        .map(|(partition, inputs)| {
            circuit::witness(c1.size(), inputs).map_err(|cause| Error::Witness {
                partition,
                cause: Arc::new(cause),
            })
        })
        .collect()
}

/// A prover's stages, for one run of the pipeline.
pub(crate) struct Run<'a> {
    pub prover: &'a Prover,
    pub progress: &'a (dyn Fn(Event) + Sync),
}

pub(crate) struct Prepared {
    statement: Statement,
    witnesses: Vec<Witness>,
    witness_time: Duration,
}

impl Stages for Run<'_> {
    type Sector = C1;
    type Prepared = Prepared;
    type Proof = SectorProof;

    fn demand(&self, c1: &C1) -> Result<Demand> {
        proof_bytes(c1.proof_type())?;
        Ok(Demand {
            key: c1.size(),
            witnesses: c1.partitions().len(),
            depth: self.prover.depth(c1.size())?,
        })
    }

    fn prepare(&self, c1: C1, alone: bool) -> Result<Prepared> {
        thread::scope(|scope| {
            // With the device idle, the key can load while the witnesses are computed.
            let loading = alone.then(|| scope.spawn(|| self.prover.load(c1.size(), self.progress)));
            let start = Instant::now();
            let witnesses = witnesses(&c1)?;
            let witness_time = start.elapsed();
            if let Some(loading) = loading {
                loading
                    .join()
                    .unwrap_or_else(|panic| resume_unwind(panic))?;
            }
            Ok(Prepared {
                statement: c1.statement().clone(),
                witnesses,
                witness_time,
            })
        })
    }

    fn prove(
        &self,
        size: SectorSize,
        batch: Vec<Prepared>,
        device_done: &(dyn Fn() + Sync),
    ) -> Vec<Result<SectorProof>> {
        let jobs: Vec<_> = batch
            .iter()
            .flat_map(|s| &s.witnesses)
            .map(Job::from)
            .collect();
        let outcome = self.prover.with_key(size, self.progress, |groth16| {
            let start = Instant::now();
            let proved = groth16.prove_jobs(&jobs, |progress| {
                (self.progress)(Event::Proving(progress));
                if progress.done == progress.total {
                    device_done();
                }
            });
            (proved, start.elapsed(), groth16.verifying_key().clone())
        });
        let (proved, batch_time, key) = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return vec![Err(error); batch.len()],
        };

        let mut proofs = &proved.proofs[..];
        let finish = |sector: &Prepared| {
            let own;
            (own, proofs) = proofs.split_at(sector.witnesses.len());
            let start = Instant::now();
            Ok(SectorProof {
                bytes: join_verified(&key, &sector.statement, own)?,
                statement: sector.statement.clone(),
                witness_time: sector.witness_time,
                batch_partitions: jobs.len(),
                batch_time,
                batch_stages: proved.timings,
                verification_time: start.elapsed(),
            })
        };
        batch.iter().map(finish).collect()
    }
}

/// Concatenates the partitions' proofs. Each holds for its own witness's inputs already; this
/// verifies the very bytes that leave, against inputs derived from the statement alone.
fn join_verified(
    key: &VerifyingKey,
    statement: &Statement,
    proofs: &[groth16_prover::Result<Proof>],
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (partition, proof) in proofs.iter().cloned().enumerate() {
        let proof = proof.map_err(|cause| Error::Partition { partition, cause })?;
        bytes.extend(proof.to_bytes());
    }
    verify(key, statement, &bytes)?;
    Ok(bytes)
}
