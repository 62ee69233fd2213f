//! The sectors that wait between the CPU and the device, and the room that they take.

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
    /// Witnesses being computed, waiting or being proved.
    in_flight: usize,
    device_busy: bool,
    closed: bool,
}

/// Undoes a claim on the queue when dropped, even by a panic, so that no thread waits for ever.
pub(super) struct Claim<'a, T> {
    queue: &'a Queue<T>,
    kind: Claimed,
}

enum Claimed {
    Room(usize),
    Device,
    Open,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        let state = State {
            waiting: VecDeque::new(),
            in_flight: 0,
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

    /// Waits for room for a sector, and tells whether it is the only one. `None` once closed.
    pub fn reserve(&self, demand: Demand) -> Option<bool> {
        let mut state = self.when(|state| {
            state.closed
                || state.in_flight == 0
                || state.in_flight + demand.witnesses <= demand.depth
        });
        state.in_flight += demand.witnesses;
        (!state.closed).then_some(state.in_flight == demand.witnesses)
    }

    /// Gives back, when dropped, the room reserved for so many witnesses.
    pub fn room(&self, witnesses: usize) -> Claim<'_, T> {
        self.claim(Claimed::Room(witnesses))
    }

    pub fn push(&self, demand: Demand, sector: T) {
        self.update(|state| state.waiting.push_back((demand, sector)));
    }

    /// Waits for a sector and for the device, then takes the oldest sector and those waiting for
    /// the same key that fit in its batch. `None` once closed and empty.
    pub fn take_batch(&self) -> Option<Batch<'_, T>> {
        let mut state = self.when(|state| match state.waiting.is_empty() {
            true => state.closed,
            false => !state.device_busy,
        });
        let key = state.waiting.front()?.0.key;
        let (mut sectors, mut witnesses) = (Vec::new(), 0);
        for (demand, sector) in std::mem::take(&mut state.waiting) {
            if witnesses == 0 || (demand.key == key && witnesses + demand.witnesses <= MAX_BATCH) {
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
            room: self.room(witnesses),
            device: self.claim(Claimed::Device),
        })
    }
}

pub(super) struct Batch<'a, T> {
    pub key: porep_circuit::SectorSize,
    pub sectors: Vec<T>,
    pub room: Claim<'a, T>,
    pub device: Claim<'a, T>,
}

impl<T> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        self.queue.update(|state| match self.kind {
            Claimed::Room(witnesses) => state.in_flight -= witnesses,
            Claimed::Device => state.device_busy = false,
            Claimed::Open => state.closed = true,
        });
    }
}
