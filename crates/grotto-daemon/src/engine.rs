//! The state that calls and lanes share, and what calls may do to it.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use tokio::sync::{oneshot, watch};
use tonic::Status;
use tracing::error;

use crate::{
    CircuitId, Config, Failure, Key, Proved, Provers,
    jobs::{Ending, Job, Jobs, Serial, Stage},
    proto::{AwaitProofResponse, SubmitProofResponse},
    request::Request,
};

/// The most preloads and evictions that may wait.
const MAX_CHORES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Serving,
    /// Accepted jobs are finished, and no more are taken.
    Draining,
    /// Every job has failed, for this reason.
    Halted(String),
}

/// Work on a key that a call asked for. Only the main lane loads and unloads.
pub(crate) enum Chore {
    Load(CircuitId, oneshot::Sender<Result<(), Failure>>),
    /// The reply is the bytes freed, if the key was loaded.
    Evict(CircuitId, oneshot::Sender<Result<Option<u64>, Status>>),
}

pub(crate) struct State {
    pub phase: Phase,
    pub jobs: Jobs,
    /// Least recently used first.
    pub keys: Vec<(CircuitId, Arc<dyn Key>)>,
    pub chores: VecDeque<Chore>,
}

impl State {
    pub fn key(&self, circuit: CircuitId) -> Option<&Arc<dyn Key>> {
        let loaded = self.keys.iter().find(|(loaded, _)| *loaded == circuit);
        loaded.map(|(_, key)| key)
    }

    /// The running jobs that use a key.
    pub fn users(&self, circuit: CircuitId) -> usize {
        let running = self.jobs.running();
        running.filter(|job| job.circuit == circuit).count()
    }

    pub fn check_unused(&self, circuit: CircuitId) -> Result<(), Status> {
        match self.users(circuit) {
            0 => Ok(()),
            _ => Err(Status::failed_precondition(format!("{circuit} is in use"))),
        }
    }

    /// Whether the daemon is stopping and has nothing left to wait for.
    pub fn is_over(&self) -> bool {
        match self.phase {
            Phase::Serving => false,
            Phase::Draining => !self.jobs.all.iter().any(Job::is_live),
            Phase::Halted(_) => true,
        }
    }

    fn check_serving(&self) -> Result<(), Status> {
        match self.phase {
            Phase::Serving => Ok(()),
            _ => Err(stopping()),
        }
    }

    pub fn halt(&mut self, why: &str) {
        if !matches!(self.phase, Phase::Halted(_)) {
            error!(?why, "halting");
            self.phase = Phase::Halted(why.to_owned());
            self.jobs.fail(|_| true, why);
            self.chores.clear();
        }
    }
}

pub(crate) fn stopping() -> Status {
    Status::unavailable("the daemon is stopping")
}

pub(crate) struct Engine {
    pub provers: Arc<dyn Provers>,
    pub started: Instant,
    state: Mutex<State>,
    /// Each change is announced twice: to threads, and to async tasks.
    wake_threads: Condvar,
    wake_tasks: watch::Sender<()>,
}

impl Engine {
    pub fn new(config: &Config, provers: Arc<dyn Provers>) -> Self {
        Self {
            provers,
            started: Instant::now(),
            state: Mutex::new(State {
                phase: Phase::Serving,
                jobs: Jobs::new(config),
                keys: Vec::new(),
                chores: VecDeque::new(),
            }),
            wake_threads: Condvar::new(),
            wake_tasks: watch::Sender::new(()),
        }
    }

    /// The state, to be read. Nothing slow happens while it is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.update_when(|_| true, change)
    }

    /// Blocks the thread until the state is `ready`, and then changes it.
    pub fn update_when<T>(
        &self,
        ready: impl Fn(&State) -> bool,
        change: impl FnOnce(&mut State) -> T,
    ) -> T {
        let state = self.wake_threads.wait_while(self.state(), |s| !ready(s));
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.jobs.expire();
        let result = change(&mut state);
        self.wake_threads.notify_all();
        self.wake_tasks.send_replace(());
        result
    }

    pub async fn until(&self, ready: impl Fn(&State) -> bool) {
        let mut changes = self.wake_tasks.subscribe();
        while !ready(&self.state()) {
            _ = changes.changed().await;
        }
    }

    /// Queues a job that is cancelled when nobody waits for it any more.
    pub fn prove(self: &Arc<Self>, request: Request) -> Result<Waiter, Status> {
        self.update(|state| {
            state.check_serving()?;
            Ok(self.waiter(state.jobs.admit(request)?))
        })
    }

    /// Queues a job that runs unattended.
    pub fn submit(&self, request: Request) -> Result<SubmitProofResponse, Status> {
        self.update(|state| {
            state.check_serving()?;
            let job = state.jobs.admit(request)?;
            job.detached = true;
            let (job_id, rank) = (job.id.clone(), job.is_waiting().then(|| job.rank()));
            let ahead = state.jobs.waiting().filter(|job| Some(job.rank()) < rank);
            Ok(SubmitProofResponse {
                job_id,
                queue_position: ahead.count() as u32,
                assigned_gpu: String::new(),
            })
        })
    }

    pub fn find(self: &Arc<Self>, id: &str) -> Result<Waiter, Status> {
        let waiter = self.update(|state| state.jobs.named(id).map(|job| self.waiter(job)));
        waiter.ok_or_else(|| Status::not_found("no such job, or its result has expired"))
    }

    fn waiter(self: &Arc<Self>, job: &Job) -> Waiter {
        Waiter {
            engine: Arc::clone(self),
            serial: job.serial,
            answer: Some(job.answer.subscribe()),
        }
    }

    /// Tells whether the job was running.
    pub fn cancel(&self, id: &str) -> bool {
        self.update(|State { jobs, .. }| {
            let Some(job) = jobs.named(id) else {
                return false;
            };
            job.fetched |= job.is_live();
            let (serial, was_running) = (job.serial, job.is_running());
            jobs.answer(serial, Ending::Cancelled);
            was_running
        })
    }

    /// Ends a running job. Only the first call for it counts.
    pub fn finish(&self, serial: Serial, result: Result<Proved, Failure>) {
        self.update(|state| {
            let ending = match result {
                Ok(proved) => Ending::Proved(proved),
                Err(failure) => {
                    if matches!(failure, Failure::CardLost(_)) {
                        state.halt(&failure.to_string());
                    }
                    Ending::Failed(failure.to_string())
                }
            };
            state.jobs.answer(serial, ending);
            if let Some(job) = state.jobs.get(serial).filter(|job| job.is_running()) {
                job.stage = Stage::Ended(Instant::now());
            }
        });
    }

    /// Has the main lane do a chore, and waits for its reply.
    pub async fn ask<T>(
        &self,
        chore: impl FnOnce(oneshot::Sender<T>) -> Chore,
    ) -> Result<T, Status> {
        let (sender, reply) = oneshot::channel();
        self.update(|state| {
            state.check_serving()?;
            if state.chores.len() >= MAX_CHORES {
                return Err(Status::resource_exhausted("too many key requests wait"));
            }
            state.chores.push_back(chore(sender));
            Ok(())
        })?;
        reply.await.map_err(|_| stopping())
    }
}

/// A call's interest in a job. When the last one goes, a job that `Prove` queued is cancelled.
pub(crate) struct Waiter {
    engine: Arc<Engine>,
    serial: Serial,
    answer: Option<watch::Receiver<Option<AwaitProofResponse>>>,
}

impl Waiter {
    pub async fn answer(mut self) -> AwaitProofResponse {
        let receiver = self.answer.as_mut().expect("it is held until the drop");
        let answer = receiver.wait_for(Option::is_some).await;
        let answer = answer.ok().and_then(|answer| answer.clone());
        answer.expect("a job is answered before it is forgotten")
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.answer = None;
        self.engine.update(|State { jobs, .. }| {
            if let Some(job) = jobs.get(self.serial) {
                job.fetched |= job.verdict().is_some();
                if !job.detached && job.answer.receiver_count() == 0 {
                    jobs.answer(self.serial, Ending::Cancelled);
                }
            }
        });
    }
}
