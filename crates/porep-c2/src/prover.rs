//! A prover that stays loaded between sectors.

use std::{
    sync::{Arc, PoisonError, RwLock, RwLockWriteGuard},
    time::Duration,
};

use porep_circuit::{C1, SectorSize, Statement, circuit};

use crate::{Backend, Error, KeyStore, Progress, Result, Timings, memory, pipeline, stages::Run};

/// Proves sectors on one back end. It loads a key when first needed and keeps it until a sector of
/// another size comes. Several threads may use it at once.
pub struct Prover {
    backend: Backend,
    keys: KeyStore,
    ram_limit: Option<u64>,
    loaded: RwLock<Option<(SectorSize, groth16_prover::Prover)>>,
}

/// Progress, reported from any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Bytes loaded of the key for this size.
    Loading(SectorSize, Progress),
    /// Partitions proved of the batch that is on the device.
    Proving(Progress),
}

/// A sector's verified proof, and where its time went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SectorProof {
    /// The bytes that go on the chain.
    pub bytes: Vec<u8>,
    /// What they prove.
    pub statement: Statement,
    /// Wall time for the witnesses of all its partitions.
    pub witness_time: Duration,
    /// Partitions in the batch that it was part of, its own included.
    pub batch_partitions: usize,
    /// Wall time from that batch's witnesses to its Groth16 proofs.
    pub batch_time: Duration,
    /// That time by stage, summed over devices.
    pub batch_stages: Timings,
    /// Wall time to verify the bytes against the statement.
    pub verification_time: Duration,
}

impl Prover {
    /// A prover with nothing loaded yet.
    pub fn new(backend: Backend, keys: KeyStore) -> Self {
        Self {
            backend,
            keys,
            ram_limit: None,
            loaded: RwLock::new(None),
        }
    }

    /// Keeps fewer sectors in flight, and pins less of the key, so that a call's estimated use of
    /// RAM stays within so many bytes. A sector that cannot fit even alone is refused.
    pub fn with_ram_limit(self, ram_limit: Option<u64>) -> Self {
        Self { ram_limit, ..self }
    }

    /// Builds the circuit's shape and loads its key, unless that is done already.
    pub fn load(&self, size: SectorSize, progress: impl Fn(Event) + Sync) -> Result<()> {
        self.with_key(size, &progress, |_| ())
    }

    /// Proves one sector.
    pub fn prove(&self, c1: C1, progress: impl Fn(Event) + Sync) -> Result<SectorProof> {
        let mut outcome = None;
        self.prove_all([Ok(c1)], progress, |_, result| outcome = Some(result));
        outcome.expect("every sector gets a result")
    }

    /// Proves a stream of sectors, and calls `finished` with each one's position and result as soon
    /// as it has one, which need not be in order. A sector that fails does so alone.
    ///
    /// `sectors` is advanced on another thread, and only as far as there is room, so it is the
    /// place to read and parse files; it may also block, as a channel does. That work, witnesses
    /// and verification all overlap with the device's. Sectors of one size that are waiting when
    /// the device falls free are proved as one batch, which is faster per sector.
    pub fn prove_all<E: From<Error> + Send>(
        &self,
        sectors: impl IntoIterator<Item = Result<C1, E>, IntoIter: Send>,
        progress: impl Fn(Event) + Sync,
        finished: impl FnMut(usize, Result<SectorProof, E>),
    ) {
        let stages = Run {
            prover: self,
            progress: &progress,
        };
        pipeline::run(&stages, sectors.into_iter(), finished);
    }

    pub(crate) fn depth(&self, size: SectorSize) -> Result<usize> {
        memory::depth(self.ram_limit, &self.backend, &self.keys, size)
    }

    /// Runs `work` with the key of this size, which nothing replaces meanwhile.
    pub(crate) fn with_key<T>(
        &self,
        size: SectorSize,
        progress: &(dyn Fn(Event) + Sync),
        work: impl FnOnce(&groth16_prover::Prover) -> T,
    ) -> Result<T> {
        let holds = |loaded: &Option<(SectorSize, _)>| matches!(loaded, Some((s, _)) if *s == size);
        let mut loaded = self.loaded.read().unwrap_or_else(PoisonError::into_inner);
        if !holds(&loaded) {
            drop(loaded);
            // A missing or cut key is refused before it costs the loaded one its place.
            let (key, _) = self.keys.proving_key(size)?;
            let depth = self.depth(size)?;
            let mut slot = self.loaded.write().unwrap_or_else(PoisonError::into_inner);
            if !holds(&slot) {
                *slot = None;
                let shape = Arc::new(circuit::shape(size));
                let limits = memory::limits(self.ram_limit, depth, size, shape.variables());
                let report = |bytes| progress(Event::Loading(size, bytes));
                let groth16 =
                    groth16_prover::Prover::with_limits(&self.backend, key, shape, limits, report)?;
                *slot = Some((size, groth16));
            }
            loaded = RwLockWriteGuard::downgrade(slot);
        }
        Ok(work(&loaded.as_ref().expect("the key was just loaded").1))
    }
}
