//! Decides whose turn it is on each engine, and on each card. No arithmetic happens here.
//!
//! Provers of different keys share cards without knowing of each other, so every claim in the
//! process is on one list. A claim waits only for claims that are at least as urgent, or for a less
//! urgent one that is about to notice and give way. So the most urgent always makes progress.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gpu_device::Device;

use crate::{Control, Error, Priority, Result};

static CLAIMS: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

/// Hardware that is shared: two logical devices on one GPU are the same card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Card {
    Cpu,
    Gpu(usize),
    Emulated(u32),
}

impl Card {
    pub fn of(device: &Device) -> Self {
        (device.info().ordinal).map_or(Self::Emulated(device.id()), Self::Gpu)
    }
}

/// An engine's place, which one claim holds at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat {
    id: u64,
    pub card: Card,
}

impl Seat {
    pub fn new(card: Card) -> Self {
        Self { id: next(), card }
    }
}

/// A place in the queue. The greatest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(Priority, Reverse<u64>);

impl Ticket {
    pub fn new(priority: Priority) -> Self {
        Self(priority, Reverse(next()))
    }
}

struct Claim {
    ticket: Ticket,
    /// Any of these will do. Empty once one is held.
    wanted: Vec<Seat>,
    held: Option<Seat>,
}

/// The use of one seat, until this is dropped.
pub(crate) struct Turn {
    ticket: Ticket,
    pub seat: Seat,
    controls: Vec<Control>,
}

impl Turn {
    /// Waits for one of `seats`. `None` as soon as one of `controls` is cancelled.
    pub fn take(ticket: Ticket, seats: &[Seat], controls: Vec<Control>) -> Option<Self> {
        let mut claims = lock(&CLAIMS);
        claims.push(Claim {
            ticket,
            wanted: seats.to_vec(),
            held: None,
        });
        CHANGED.notify_all();
        let seat = loop {
            if controls.iter().any(Control::is_cancelled) {
                break None;
            }
            let open = seats.iter().filter(|&seat| {
                let goes_first =
                    |other: &Claim| other.ticket > ticket && other.wanted.contains(seat);
                !is_held(&claims, seat) && !claims.iter().any(goes_first)
            });
            match open.min_by_key(|seat| on_card(&claims, seat.card).count()) {
                Some(&seat) => break Some(seat),
                None => claims = wait(claims),
            }
        };
        claims.retain(|claim| claim.ticket != ticket);
        claims.extend(seat.map(|seat| Claim {
            ticket,
            wanted: Vec::new(),
            held: Some(seat),
        }));
        CHANGED.notify_all();
        seat.map(|seat| Self {
            ticket,
            seat,
            controls,
        })
    }

    /// Called between stages. Waits while more urgent work runs on the card, and fails with
    /// [`Error::Cancelled`] if the turn must end: some of its work was cancelled, or more urgent
    /// work needs this very seat.
    pub fn give_way(&self) -> Result<()> {
        let is_more_urgent = |claim: &Claim| claim.ticket.0 > self.ticket.0;
        let mut claims = lock(&CLAIMS);
        loop {
            let needs_this_seat = |claim: &Claim| {
                is_more_urgent(claim)
                    && claim.wanted.contains(&self.seat)
                    && claim.wanted.iter().all(|seat| is_held(&claims, seat))
            };
            if self.controls.iter().any(Control::is_cancelled) || claims.iter().any(needs_this_seat)
            {
                return Err(Error::Cancelled);
            }
            if !on_card(&claims, self.seat.card).any(is_more_urgent) {
                return Ok(());
            }
            claims = wait(claims);
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&CLAIMS).retain(|claim| claim.ticket != self.ticket);
        CHANGED.notify_all();
    }
}

/// Has everyone who waits look at their controls again.
pub(crate) fn wake() {
    let _no_one_is_between_looking_and_waiting = lock(&CLAIMS);
    CHANGED.notify_all();
}

fn is_held(claims: &[Claim], seat: &Seat) -> bool {
    claims.iter().any(|claim| claim.held == Some(*seat))
}

fn on_card(claims: &[Claim], card: Card) -> impl Iterator<Item = &Claim> {
    (claims.iter()).filter(move |claim| claim.held.is_some_and(|seat| seat.card == card))
}

fn next() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn wait(claims: MutexGuard<'_, Vec<Claim>>) -> MutexGuard<'_, Vec<Claim>> {
    CHANGED.wait(claims).unwrap_or_else(PoisonError::into_inner)
}

/// Locks `mutex`, even if a caller's callback panicked under it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The fewest batches of at most `limit` jobs that give every worker an equal share.
pub(crate) fn batches(jobs: usize, workers: usize, limit: usize) -> Vec<Range<usize>> {
    let count = jobs.div_ceil(limit).next_multiple_of(workers).min(jobs);
    (0..count)
        .map(|batch| batch * jobs / count..(batch + 1) * jobs / count)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn batches_are_few_even_and_within_the_limit() {
        let sizes = |jobs, workers| -> Vec<_> {
            batches(jobs, workers, 20)
                .iter()
                .map(ExactSizeIterator::len)
                .collect()
        };
        assert_eq!(sizes(0, 2), [0; 0]);
        assert_eq!(sizes(1, 4), [1]);
        assert_eq!(sizes(20, 1), [20]);
        assert_eq!(sizes(21, 1), [10, 11]);
        assert_eq!(sizes(10, 3), [3, 3, 4]);
        assert_eq!(sizes(50, 2), [12, 13, 12, 13]);
    }

    fn take(priority: Priority, seat: Seat) -> Turn {
        Turn::take(Ticket::new(priority), &[seat], Vec::new()).unwrap()
    }

    fn until_waiting(seat: Seat, count: usize) {
        let wants = |claim: &&Claim| claim.wanted.contains(&seat);
        while lock(&CLAIMS).iter().filter(wants).count() < count {
            thread::yield_now();
        }
    }

    #[test]
    fn the_most_urgent_goes_first_and_then_the_oldest() {
        use Priority::*;
        let (seat, order) = (Seat::new(Card::Gpu(100)), &Mutex::new(Vec::new()));
        let first = take(Normal, seat);
        thread::scope(|scope| {
            for (index, priority) in [Low, Normal, Normal, High, Critical]
                .into_iter()
                .enumerate()
            {
                scope.spawn(move || {
                    let _turn = take(priority, seat);
                    lock(order).push(index);
                });
                until_waiting(seat, index + 1);
                assert_eq!(first.give_way().is_err(), priority > Normal);
            }
            drop(first);
        });
        assert_eq!(*lock(order), [4, 3, 1, 2, 0]);
    }

    #[test]
    fn paused_work_gives_its_seat_to_the_most_urgent_of_all() {
        let [sealing, post] = [(); 2].map(|()| Seat::new(Card::Gpu(101)));
        let (paused, _running) = (take(Priority::Low, sealing), take(Priority::High, post));
        thread::scope(|scope| {
            scope.spawn(|| take(Priority::Critical, sealing));
            assert!(paused.give_way().is_err());
            drop(paused);
        });
    }

    #[test]
    fn cancelling_ends_a_wait() {
        let (seat, control) = (Seat::new(Card::Gpu(102)), Control::default());
        let _busy = take(Priority::Normal, seat);
        thread::scope(|scope| {
            let (ticket, controls) = (Ticket::new(Priority::Normal), vec![control.clone()]);
            let waiting = scope.spawn(move || Turn::take(ticket, &[seat], controls));
            until_waiting(seat, 1);
            control.cancel();
            assert!(waiting.join().unwrap().is_none());
        });
    }
}
