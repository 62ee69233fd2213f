//! The witnesses that exist, counted over all the calls of one prover.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::Demand;
use crate::Priority;

/// How often a sector that waits for room looks whether it is still wanted.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Room {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Witnesses being computed, waiting or being proved.
    in_flight: usize,
    /// The sectors that wait for room, each with its number. The first goes next.
    waiting: Vec<(Priority, u64)>,
    arrivals: u64,
}

/// Room for one sector's witnesses, until this is dropped.
pub(super) struct Reserved<'a> {
    room: &'a Room,
    witnesses: usize,
    /// Whether there were no others at first.
    pub alone: bool,
}

impl Room {
    /// Waits for room, the most urgent first and then the oldest. `None` once it is `unwanted`.
    pub(super) fn reserve(
        &self,
        demand: Demand,
        unwanted: impl Fn() -> bool,
    ) -> Option<Reserved<'_>> {
        let mut state = self.lock();
        state.arrivals += 1;
        let own = (demand.priority, state.arrivals);
        let place = state.waiting.partition_point(|other| other.0 >= own.0);
        state.waiting.insert(place, own);
        let admitted = loop {
            let fits = state.in_flight == 0 || state.in_flight + demand.witnesses <= demand.depth;
            if unwanted() {
                break false;
            } else if fits && state.waiting[0] == own {
                break true;
            }
            let waited = self.changed.wait_timeout(state, PATIENCE);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        };
        state.waiting.retain(|&other| other != own);
        self.changed.notify_all();
        admitted.then(|| {
            state.in_flight += demand.witnesses;
            Reserved {
                room: self,
                witnesses: demand.witnesses,
                alone: state.in_flight == demand.witnesses,
            }
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        self.room.lock().in_flight -= self.witnesses;
        self.room.changed.notify_all();
    }
}
