//! The stages of a proof, in order.

use std::sync::Arc;

use r1cs_synth::{Shape, Witness};
use rayon::prelude::*;

use crate::engine::{Engine, MAX_BATCH, Sums};
use crate::error::expect_count;
use crate::progress::Meter;
use crate::schedule::Pool;
use crate::{
    Backend, Blinding, Error, Job, KeyFile, Layout, Limits, Progress, Proof, Result, Stage,
    Timings, VerifyingKey,
};

/// One circuit's key, loaded on a back end. Several threads may prove with it at once.
pub struct Prover {
    verifying_key: VerifyingKey,
    shape: Arc<Shape>,
    engines: Pool<Box<dyn Engine>>,
}

/// The outcome of proving a batch.
#[derive(Clone, Debug)]
#[must_use]
pub struct Proved {
    /// For each witness in order, its verified proof or why it has none.
    pub proofs: Vec<Result<Proof>>,
    /// Where the time went.
    pub timings: Timings,
}

impl Proved {
    /// All the proofs, or the first failure.
    pub fn into_proofs(self) -> Result<Vec<Proof>> {
        self.proofs.into_iter().collect()
    }
}

/// A job's sums, and the device that computed them.
type Summed = (Sums, String);

impl Prover {
    /// Checks that `key` has the sizes of `shape`, then loads it and checks each of its points.
    ///
    /// Progress is in bytes loaded.
    pub fn new(
        backend: &Backend,
        key: KeyFile,
        shape: Arc<Shape>,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Self> {
        Self::with_limits(backend, key, shape, Limits::default(), progress)
    }

    /// As [`Self::new`], with the caller's limits for planning memory.
    pub fn with_limits(
        backend: &Backend,
        key: KeyFile,
        shape: Arc<Shape>,
        limits: Limits,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Self> {
        let layout = Arc::new(Layout::of(&shape)?);
        key.check_layout(&layout)?;
        let verifying_key = key.verifying_key().clone();
        let engines = backend.engines(&Arc::new(key), &layout, &shape, limits, &progress)?;
        Ok(Self {
            verifying_key,
            shape,
            engines: Pool::new(engines),
        })
    }

    /// The key that verifies this prover's proofs.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.verifying_key
    }

    /// The circuit.
    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    /// Proves each witness with fresh blinding, and verifies the proof against that witness's
    /// inputs. A bad witness fails alone.
    ///
    /// Witnesses proved in one call share work, so larger calls are faster per proof. Progress is
    /// in witnesses.
    pub fn prove(&self, witnesses: &[Witness], progress: impl Fn(Progress) + Sync) -> Proved {
        let jobs: Vec<_> = witnesses.iter().map(Job::from).collect();
        self.prove_jobs(&jobs, progress)
    }

    /// As [`Self::prove`], for borrowed witnesses and for those whose rows the caller computed.
    pub fn prove_jobs(&self, jobs: &[Job<'_>], progress: impl Fn(Progress) + Sync) -> Proved {
        self.run(jobs, &|_| Blinding::fresh(), &progress)
    }

    /// As [`Self::prove_jobs`], with the caller's blinding, for tests that compare proofs' bytes.
    ///
    /// A proof whose blinding is known or reused can reveal its witness.
    pub fn prove_with_blinding(
        &self,
        jobs: &[(Job<'_>, Blinding)],
        progress: impl Fn(Progress) + Sync,
    ) -> Proved {
        let (jobs, blindings): (Vec<_>, Vec<_>) = jobs.iter().copied().unzip();
        self.run(&jobs, &|index| Ok(blindings[index]), &progress)
    }

    fn run(
        &self,
        jobs: &[Job<'_>],
        blinding: &(dyn Fn(usize) -> Result<Blinding> + Sync),
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Proved {
        let (summed, mut timings) = self.sum(jobs, progress);
        let proofs = timings.measure(Stage::Verification, || {
            let summed = summed.into_par_iter().enumerate();
            summed
                .map(|(i, summed)| self.finish(&jobs[i], summed?, &blinding(i)?))
                .collect()
        });
        Proved { proofs, timings }
    }

    /// Has the engines compute the sums of each job that fits the circuit.
    fn sum(
        &self,
        jobs: &[Job<'_>],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> (Vec<Result<Summed>>, Timings) {
        let fitting: Vec<_> = jobs
            .iter()
            .copied()
            .filter(|job| self.check(job).is_ok())
            .collect();
        let meter = Meter::start(fitting.len() as u64, progress);
        let batches = self.engines.run(&fitting, MAX_BATCH, |engine, batch| {
            let mut timings = Timings::default();
            let summed = match engine.sums(batch, &mut timings, &meter) {
                Ok(sums) => sums
                    .into_iter()
                    .map(|sums| Ok((sums, engine.name())))
                    .collect(),
                Err(error) => vec![Err(error); batch.len()],
            };
            (summed, timings)
        });

        let mut timings = Timings::default();
        batches.iter().for_each(|(_, batch)| timings += *batch);
        let mut summed = batches.into_iter().flat_map(|(summed, _)| summed);
        let mut next = || {
            summed
                .next()
                .expect("an engine answers every job of its batch")
        };
        (
            jobs.iter()
                .map(|job| self.check(job).and_then(|()| next()))
                .collect(),
            timings,
        )
    }

    fn check(&self, Job { witness, rows }: &Job<'_>) -> Result<()> {
        let shape = &self.shape;
        shape.check_size(witness)?;
        if let Some(rows) = rows {
            expect_count("rows in a", shape.constraints(), rows.a.len())?;
            expect_count("rows in b", shape.constraints(), rows.b.len())?;
        }
        Ok(())
    }

    /// Assembles a proof, and withholds it unless it verifies.
    fn finish(&self, job: &Job<'_>, (sums, device): Summed, blinding: &Blinding) -> Result<Proof> {
        let key = &self.verifying_key;
        Proof::assemble(key, &sums, blinding)
            .and_then(|proof| {
                key.verify(&proof, &job.witness.inputs()[1..])
                    .map(|()| proof)
            })
            .map_err(|_| Error::ProofWithheld { device })
    }
}
