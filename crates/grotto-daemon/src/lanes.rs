//! The two threads that hand jobs to provers.
//!
//! The urgent lane runs WinningPoSt whenever its key is loaded, whatever else is going on. The main
//! lane does the rest, and all loading and evicting. It works in turns: a turn streams jobs to one
//! key, whose prover overlaps and batches them, until something else should go first. The jobs
//! that it has handed over by then complete, so giving way wastes no work.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::Instant,
};

use tonic::Status;
use tracing::{info, warn};

use crate::{
    CircuitId, Failure, Key, Kind, Task,
    engine::{Chore, Engine, State},
    jobs::{Job, Serial, millis},
    proto::Priority,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Urgent,
    Main,
}

enum Work {
    Chore(Chore),
    Load(CircuitId),
    Turn(Arc<dyn Key>, Turn),
    Stop,
}

/// Starts both lanes. They end when the daemon is over.
pub(crate) fn spawn(engine: &Arc<Engine>) {
    for lane in [Lane::Urgent, Lane::Main] {
        let engine = Arc::clone(engine);
        thread::spawn(move || lane.run(&engine));
    }
}

impl Lane {
    fn run(self, engine: &Arc<Engine>) {
        let ready = |state: &State| {
            state.is_over() || self.has_chore(state) || self.first(state, |_| true).is_some()
        };
        loop {
            match engine.update_when(ready, |state| self.choose(engine, state)) {
                Work::Chore(Chore::Load(circuit, reply)) => _ = reply.send(load(engine, circuit)),
                Work::Chore(Chore::Evict(circuit, reply)) => _ = reply.send(evict(engine, circuit)),
                Work::Load(circuit) => _ = load(engine, circuit),
                // After a panic, the tasks that were dropped have failed and the others go on.
                Work::Turn(key, mut turn) => {
                    _ = catch_unwind(AssertUnwindSafe(|| key.prove(&mut turn)));
                }
                Work::Stop => return,
            }
        }
    }

    fn choose(self, engine: &Arc<Engine>, state: &mut State) -> Work {
        if self.has_chore(state) {
            return state.chores.pop_front().map_or(Work::Stop, Work::Chore);
        }
        let Some(circuit) = self.first(state, |_| true).map(|job| job.circuit) else {
            return Work::Stop;
        };
        let Some(key) = state.key(circuit).cloned() else {
            return Work::Load(circuit);
        };
        state.keys.sort_by_key(|(loaded, _)| *loaded == circuit);
        let turn = Turn {
            engine: Arc::clone(engine),
            lane: self,
            circuit,
            first_latecomer: state.jobs.next_serial,
        };
        Work::Turn(key, turn)
    }

    /// The lane's next waiting job among those `chosen`.
    fn first(self, state: &State, chosen: impl Fn(&Job) -> bool) -> Option<&Job> {
        let lane = |job: &Job| match is_urgent(job.circuit) && state.key(job.circuit).is_some() {
            true => Self::Urgent,
            false => Self::Main,
        };
        let jobs = state.jobs.waiting();
        jobs.filter(|job| lane(job) == self && chosen(job))
            .min_by_key(|job| job.rank())
    }

    /// Chores go before sealing, and after PoSt.
    fn has_chore(self, state: &State) -> bool {
        let pressing = |job: &Job| job.priority >= Priority::High;
        self == Self::Main && !state.chores.is_empty() && self.first(state, pressing).is_none()
    }
}

fn is_urgent(circuit: CircuitId) -> bool {
    circuit.kind == Kind::WinningPoSt
}

/// The stream of one key's jobs.
struct Turn {
    engine: Arc<Engine>,
    lane: Lane,
    circuit: CircuitId,
    /// Jobs from this one on came after the turn began.
    first_latecomer: Serial,
}

impl Turn {
    /// The job to hand over next, if it is still this key's turn.
    ///
    /// Changing keys can cost more than a proof. So jobs that were waiting when the turn began pass
    /// older ones of their priority. Latecomers do not, and so no job waits for ever.
    fn pick(&self, state: &State) -> Option<Serial> {
        let first = self.lane.first(state, |_| true)?;
        let own = (self.lane).first(state, |job| job.circuit == self.circuit)?;
        let passes = own.priority == first.priority && own.serial < self.first_latecomer;
        let goes = own.serial == first.serial || passes;
        (goes && !self.lane.has_chore(state)).then_some(own.serial)
    }
}

impl Iterator for Turn {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        // While a job is being proved, one that arrives should join the same pipeline.
        let keeps_open = |job: &Job| job.circuit == self.circuit && job.verdict().is_none();
        let ready = |state: &State| {
            self.lane.has_chore(state)
                || self.lane.first(state, |_| true).is_some()
                || !state.jobs.running().any(keeps_open)
        };
        self.engine.update_when(ready, |state| {
            let job = state.jobs.get(self.pick(state)?)?;
            Some(Task {
                request: job.start()?,
                control: job.control.clone(),
                engine: Arc::clone(&self.engine),
                serial: job.serial,
            })
        })
    }
}

/// Loads a key unless it is loaded. If it cannot be, the jobs that wait for it fail.
///
/// A large key takes all the memory that it finds, so WinningPoSt's for that size goes in first.
pub(crate) fn load(engine: &Engine, circuit: CircuitId) -> Result<(), Failure> {
    if engine.state().key(circuit).is_some() {
        return Ok(());
    }
    let winning = CircuitId::new(Kind::WinningPoSt, circuit.size);
    if circuit != winning && engine.provers.check(winning).is_ok() {
        _ = load(engine, winning);
    }

    let start = Instant::now();
    let loaded = catch_unwind(AssertUnwindSafe(|| make_room_and_load(engine, circuit)));
    let panicked = |_| Err(Failure::Job("internal error while loading a key".into()));
    let loaded = loaded.unwrap_or_else(panicked);
    engine.update(|state| {
        let waits = |job: &Job| job.is_waiting() && job.circuit == circuit;
        let jobs = state.jobs.all.iter_mut().filter(|job| waits(job));
        jobs.for_each(|job| job.waited_for_key(start));
        match &loaded {
            Ok(key) => {
                info!(%circuit, ms = millis(start.elapsed()), "key loaded");
                state.keys.push((circuit, Arc::clone(key)));
            }
            Err(lost @ Failure::CardLost(_)) => state.halt(&lost.to_string()),
            Err(Failure::Job(error)) => {
                warn!(%circuit, ?error, "key not loaded");
                state.jobs.fail(waits, error);
            }
        }
    });
    loaded.map(drop)
}

fn make_room_and_load(engine: &Engine, circuit: CircuitId) -> Result<Arc<dyn Key>, Failure> {
    // A key that is missing costs no other its place.
    engine.provers.check(circuit)?;
    let oldest = || {
        let state = engine.state();
        let mut loaded = state.keys.iter().map(|&(loaded, _)| loaded);
        loaded.find(|&loaded| !is_urgent(loaded))
    };
    while let Some(oldest) = oldest().filter(|_| !engine.provers.has_room(circuit)) {
        evict(engine, oldest).map_err(|refusal| Failure::Job(refusal.message().into()))?;
    }
    engine.provers.load(circuit)
}

/// Unloads a key, and tells its size if it was loaded.
fn evict(engine: &Engine, circuit: CircuitId) -> Result<Option<u64>, Status> {
    let key = engine.update(|state| {
        state.check_unused(circuit)?;
        let index = state.keys.iter().position(|(loaded, _)| *loaded == circuit);
        Ok::<_, Status>(index.map(|index| state.keys.remove(index).1))
    })?;
    Ok(key.map(|key| {
        info!(%circuit, "key evicted");
        key.bytes()
    }))
}
