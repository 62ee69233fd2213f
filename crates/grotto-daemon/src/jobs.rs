//! The table of jobs: which are admitted, which goes next, and how each ends. Nothing here blocks.

use std::{
    cmp::Reverse,
    time::{Duration, Instant},
};

use rand_core::{OsRng, RngCore};
use tokio::sync::watch;
use tonic::Status;
use tracing::{info, warn};

use crate::{
    CircuitId, Config, Control, Kind, Proved,
    proto::{
        AwaitProofResponse, Priority, SubmitProofRequest, await_proof_response::Status as Verdict,
    },
    request::Request,
};

/// The most results that are kept, however recent.
const MAX_RESULTS: usize = 4096;

/// An error may quote its input, and is cut to this many characters.
const MAX_ERROR_CHARS: usize = 2000;

/// A job's number, in order of arrival. Unlike its id, it is never reused.
pub(crate) type Serial = u64;

pub(crate) enum Stage {
    Waiting(Box<SubmitProofRequest>),
    /// A prover has it. A cancelled job is answered at once, but stays here until its work stops.
    Running,
    Ended(Instant),
}

pub(crate) struct Job {
    pub serial: Serial,
    pub id: String,
    pub circuit: CircuitId,
    pub priority: Priority,
    pub stage: Stage,
    pub bytes: u64,
    pub control: Control,
    /// Each call that waits for the job holds a receiver.
    pub answer: watch::Sender<Option<AwaitProofResponse>>,
    /// It came through `SubmitProof`, so it is wanted even while no call waits for it.
    pub detached: bool,
    /// A call has returned its answer.
    pub fetched: bool,
    /// The time that it spent waiting for its key to load.
    pub load_time: Duration,
    request_id: String,
    digest: blake3::Hash,
    arrived: Instant,
    started: Option<Instant>,
}

impl Job {
    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running)
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.stage, Stage::Ended(_))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.answer.borrow().as_ref().map(|answer| answer.status())
    }

    /// The least goes first: highest priority, then oldest.
    pub fn rank(&self) -> (Reverse<Priority>, Serial) {
        (Reverse(self.priority), self.serial)
    }

    /// Takes the request of a waiting job, which is then running.
    pub fn start(&mut self) -> Option<SubmitProofRequest> {
        let Stage::Waiting(message) = &mut self.stage else {
            return None;
        };
        let message = std::mem::take(&mut **message);
        (self.stage, self.started) = (Stage::Running, Some(Instant::now()));
        Some(message)
    }

    /// Counts a load that began at `start`, as far as the job was there for it.
    pub fn waited_for_key(&mut self, start: Instant) {
        self.load_time += start.max(self.arrived).elapsed();
    }
}

/// How a job ends.
pub(crate) enum Ending {
    Proved(Proved),
    Failed(String),
    Cancelled,
}

/// One kind's jobs since the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub refused: u64,
    /// From arrival to proof, over the completed ones.
    pub time: Duration,
}

pub(crate) struct Jobs {
    /// Oldest first.
    pub all: Vec<Job>,
    /// By [`Kind`].
    pub totals: [Totals; Kind::ALL.len()],
    pub next_serial: Serial,
    max_jobs: usize,
    max_bytes: u64,
    keep_results: Duration,
}

/// The queue that a kind waits in, and its twentieths of the bytes. Sealing cannot crowd out PoSt.
fn queue_of(kind: Kind) -> (&'static str, u64) {
    match kind {
        Kind::PoRep | Kind::Snap => ("sealing", 15),
        Kind::WindowPoSt => ("WindowPoSt", 4),
        Kind::WinningPoSt => ("WinningPoSt", 1),
    }
}

/// A request's own priority only orders the queue, so nothing ties with WinningPoSt for a card.
fn card_priority(kind: Kind) -> groth16_prover::Priority {
    match kind {
        Kind::WinningPoSt => groth16_prover::Priority::Critical,
        _ => groth16_prover::Priority::Normal,
    }
}

impl Jobs {
    pub fn new(config: &Config) -> Self {
        Self {
            all: Vec::new(),
            totals: Default::default(),
            next_serial: 0,
            max_jobs: config.max_jobs,
            max_bytes: config.queue_bytes(),
            keep_results: config.keep_results,
        }
    }

    pub fn get(&mut self, serial: Serial) -> Option<&mut Job> {
        self.all.iter_mut().rfind(|job| job.serial == serial)
    }

    /// The latest job with this id. All that have it have equal inputs.
    pub fn named(&mut self, id: &str) -> Option<&mut Job> {
        self.all.iter_mut().rfind(|job| job.id == id)
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Job> {
        self.all.iter().filter(|job| job.is_waiting())
    }

    pub fn running(&self) -> impl Iterator<Item = &Job> {
        self.all.iter().filter(|job| job.is_running())
    }

    /// Forgets results that are too old, and the earliest of too many.
    pub fn expire(&mut self) {
        let ended = self.all.iter().filter(|job| !job.is_live()).count();
        let mut excess = ended.saturating_sub(MAX_RESULTS);
        self.all.retain(|job| match job.stage {
            Stage::Ended(at) if excess > 0 || at.elapsed() >= self.keep_results => {
                excess = excess.saturating_sub(1);
                false
            }
            _ => true,
        });
    }

    /// The job that answers `request`: an earlier one with the same id and inputs, unless that
    /// came to nothing, or else a new one.
    pub fn admit(&mut self, request: Request) -> Result<&mut Job, Status> {
        let request_id = match request.message.request_id.as_str() {
            "" => random_id(),
            id => id.to_owned(),
        };
        let is_twin = |job: &Job| job.request_id == request_id && job.digest == request.digest;
        let id = match self.all.iter().rposition(is_twin) {
            Some(twin) if matches!(self.all[twin].verdict(), None | Some(Verdict::Completed)) => {
                let job = &mut self.all[twin];
                job.priority = job.priority.max(request.priority);
                return Ok(job);
            }
            Some(twin) => self.all[twin].id.clone(),
            None if self.named(&request_id).is_some() => format!("{request_id}~{}", random_id()),
            None => request_id.clone(),
        };
        if let Err(refusal) = self.check_room(&request) {
            self.totals[request.circuit.kind as usize].refused += 1;
            return Err(refusal);
        }

        info!(job = ?id, circuit = %request.circuit, "queued");
        self.next_serial += 1;
        Ok(self.all.push_mut(Job {
            serial: self.next_serial - 1,
            id,
            circuit: request.circuit,
            priority: request.priority,
            stage: Stage::Waiting(Box::new(request.message)),
            bytes: request.bytes,
            control: Control::new(card_priority(request.circuit.kind)),
            answer: watch::Sender::new(None),
            detached: false,
            fetched: false,
            load_time: Duration::ZERO,
            request_id,
            digest: request.digest,
            arrived: Instant::now(),
            started: None,
        }))
    }

    fn check_room(&self, request: &Request) -> Result<(), Status> {
        let queue @ (name, share) = queue_of(request.circuit.kind);
        let (max_jobs, max_bytes) = (self.max_jobs, self.max_bytes / 20 * share);
        let queued = |job: &&Job| job.is_live() && queue_of(job.circuit.kind) == queue;
        let jobs = self.all.iter().filter(queued).count();
        let bytes: u64 = self.all.iter().filter(queued).map(|job| job.bytes).sum();
        if jobs >= max_jobs || bytes + request.bytes > max_bytes {
            return Err(Status::resource_exhausted(format!(
                "no room for {} bytes: the {name} queue holds {jobs} of {max_jobs} jobs \
                 and {bytes} of {max_bytes} bytes",
                request.bytes
            )));
        }
        Ok(())
    }

    /// Answers a job unless it has its answer, and tells its prover to stop if it has one.
    pub fn answer(&mut self, serial: Serial, ending: Ending) {
        let unanswered = |job: &&mut Job| job.serial == serial && job.verdict().is_none();
        let Some(job) = self.all.iter_mut().rfind(unanswered) else {
            return;
        };
        let (now, totals) = (Instant::now(), &mut self.totals[job.circuit.kind as usize]);
        let (waited, total) = (job.started.unwrap_or(now) - job.arrived, now - job.arrived);
        let mut answer = AwaitProofResponse {
            job_id: job.id.clone(),
            queue_wait_ms: millis(waited.saturating_sub(job.load_time)),
            srs_load_ms: millis(job.load_time),
            total_ms: millis(total),
            ..Default::default()
        };
        // Ids and errors hold request text, which `?` quotes and escapes.
        match ending {
            Ending::Proved(proved) => {
                info!(job = ?job.id, ms = answer.total_ms, "proved");
                totals.completed += 1;
                totals.time += total;
                answer.set_status(Verdict::Completed);
                answer.proof = proved.bytes;
                answer.synthesis_ms = millis(proved.witness_time);
                answer.gpu_compute_ms = millis(proved.device_time);
            }
            Ending::Failed(error) => {
                answer.error_message = error.chars().take(MAX_ERROR_CHARS).collect();
                warn!(job = ?job.id, error = ?answer.error_message, "failed");
                totals.failed += 1;
                answer.set_status(Verdict::Failed);
            }
            Ending::Cancelled => {
                info!(job = ?job.id, "cancelled");
                totals.cancelled += 1;
                answer.set_status(Verdict::Cancelled);
                answer.error_message = "the job was cancelled".into();
            }
        }
        job.control.cancel();
        job.answer.send_replace(Some(answer));
        if job.is_waiting() {
            job.stage = Stage::Ended(now);
        }
    }

    /// Fails every unanswered job that `chosen` picks.
    pub fn fail(&mut self, chosen: impl Fn(&Job) -> bool, error: &str) {
        let jobs = self.all.iter().filter(|job| job.is_live() && chosen(job));
        for serial in jobs.map(|job| job.serial).collect::<Vec<_>>() {
            self.answer(serial, Ending::Failed(error.to_owned()));
        }
    }
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

fn random_id() -> String {
    format!("{:016x}{:016x}", OsRng.next_u64(), OsRng.next_u64())
}
