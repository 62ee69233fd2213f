//! What the service needs of provers. It knows nothing else about them.

use std::{sync::Arc, time::Duration};

use crate::{
    CircuitId, Control,
    engine::Engine,
    jobs::Serial,
    proto::{GpuStatus, SubmitProofRequest},
};

/// The provers of every circuit on one set of devices. Keys are loaded one at a time.
pub trait Provers: Send + Sync {
    /// Refuses, within milliseconds, a circuit whose key is missing or can never fit.
    fn check(&self, circuit: CircuitId) -> Result<(), Failure>;

    /// Whether the key would be as well off beside the loaded ones as alone. While it is not, the
    /// least recently used of them is evicted.
    fn has_room(&self, circuit: CircuitId) -> bool;

    /// Loads a key, which is unloaded by dropping it.
    fn load(&self, circuit: CircuitId) -> Result<Arc<dyn Key>, Failure>;

    /// The devices as they are now.
    fn hardware(&self) -> Hardware;
}

/// A loaded key. WinningPoSt's proves while another key does; the others take turns.
pub trait Key: Send + Sync {
    /// Its size.
    fn bytes(&self) -> u64;

    /// Finishes every task, in any order, and takes each only when it has room for it.
    ///
    /// While a task is unfinished, `tasks` blocks for more instead of ending.
    fn prove(&self, tasks: &mut (dyn Iterator<Item = Task> + Send));
}

/// The devices, for status replies.
#[derive(Clone, Debug, Default)]
pub struct Hardware {
    /// The cards. The service fills in their current job.
    pub gpus: Vec<GpuStatus>,
    /// Host memory that is pinned.
    pub pinned_bytes: u64,
    /// The RAM budget that bounds it.
    pub pinned_limit: u64,
}

/// Why there is no key or no proof.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// Other jobs are not affected.
    #[error("{0}")]
    Job(String),
    /// A card is unusable until the process restarts.
    #[error("a GPU is lost: {0}")]
    CardLost(String),
}

/// A verified proof, and where its time went.
#[derive(Clone, Debug, Default)]
pub struct Proved {
    /// The bytes that go on the chain.
    pub bytes: Vec<u8>,
    /// Wall time for its witnesses.
    pub witness_time: Duration,
    /// Wall time of the batch that it was part of.
    pub device_time: Duration,
}

/// A job that has been handed to a prover. If dropped unfinished, it fails.
pub struct Task {
    /// What the client sent.
    pub request: SubmitProofRequest,
    /// Has its priority on a card, and is cancelled once nobody wants the proof.
    pub control: Control,
    pub(crate) engine: Arc<Engine>,
    pub(crate) serial: Serial,
}

impl Task {
    /// Answers the job, and gives back its room in the queue.
    pub fn finish(self, result: Result<Proved, Failure>) {
        self.engine.finish(self.serial, result);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let failure = Failure::Job("internal error: the prover gave no result".into());
        self.engine.finish(self.serial, Err(failure));
    }
}
