//! The sectors that wait between the CPU and the device.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use super::{Demand, MAX_BATCH};

pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    waiting: VecDeque<(Demand, T)>,
    device_busy: bool,
    closed: bool,
}

/// Undoes a claim on the queue when dropped, even by a panic, so that no thread waits for ever.
pub(super) struct Claim<'a, T> {
    queue: &'a Queue<T>,
    kind: Claimed,
}

enum Claimed {
    Device,
    Open,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        let state = State {
            waiting: VecDeque::new(),
            device_busy: false,
            closed: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn when(&self, ready: impl Fn(&State<T>) -> bool) -> MutexGuard<'_, State<T>> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self.changed.wait_while(state, |state| !ready(state));
        state.unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut State<T>)) {
        change(&mut self.when(|_| true));
        self.changed.notify_all();
    }

    fn claim(&self, kind: Claimed) -> Claim<'_, T> {
        Claim { queue: self, kind }
    }

    /// Closes the queue when dropped. Every thread holds one: the feeder's ends the run, and a
    /// worker's stops the feeder if that worker panics.
    pub fn hold_open(&self) -> Claim<'_, T> {
        self.claim(Claimed::Open)
    }

    pub fn is_closed(&self) -> bool {
        self.when(|_| true).closed
    }

    /// Puts a sector behind all that are at least as urgent.
    pub fn push(&self, demand: Demand, sector: T) {
        self.update(|State { waiting, .. }| {
            let place = waiting.partition_point(|(other, _)| other.priority >= demand.priority);
            waiting.insert(place, (demand, sector));
        });
    }

    /// Waits for a sector and for the device, then takes the first sector and those of its key and
    /// priority that fit in its batch. `None` once closed and empty.
    pub fn take_batch(&self) -> Option<Batch<'_, T>> {
        let mut state = self.when(|state| match state.waiting.is_empty() {
            true => state.closed,
            false => !state.device_busy,
        });
        let Demand { key, priority, .. } = state.waiting.front()?.0;
        let (mut sectors, mut witnesses) = (Vec::new(), 0);
        for (demand, sector) in std::mem::take(&mut state.waiting) {
            let is_alike = (demand.key, demand.priority) == (key, priority);
            if witnesses == 0 || (is_alike && witnesses + demand.witnesses <= MAX_BATCH) {
                witnesses += demand.witnesses;
                sectors.push(sector);
            } else {
                state.waiting.push_back((demand, sector));
            }
        }
        state.device_busy = true;
        Some(Batch {
            key,
            sectors,
            device: self.claim(Claimed::Device),
        })
    }
}

pub(super) struct Batch<'a, T> {
    pub key: porep_circuit::SectorSize,
    pub sectors: Vec<T>,
    pub device: Claim<'a, T>,
}

impl<T> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        self.queue.update(|state| match self.kind {
            Claimed::Device => state.device_busy = false,
            Claimed::Open => state.closed = true,
        });
    }
}
