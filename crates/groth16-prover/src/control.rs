//! A caller's hold on work that is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Which work has a card when several calls want it, whichever [`Prover`](crate::Prover)s they use.
///
/// A call for another key starts at once, in that key's own memory. Less urgent work on the same
/// card pauses when its current stage ends, and goes on when the card has nothing more urgent.
///
/// Calls for one key share its memory, so they take turns: the most urgent first, then the oldest.
/// A less urgent call gives way when its current stage ends, and later repeats at most one
/// witness's quotient or the batch's sums with L, A and B.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Runs when nothing else wants the card.
    Low,
    /// For work with hours to spare, such as sealing.
    #[default]
    Normal,
    /// For work with minutes to spare, such as WindowPoSt.
    High,
    /// For work with seconds to spare, such as WinningPoSt.
    Critical,
}

/// Gives some witnesses a priority, follows them, and cancels them. Clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<State>);

#[derive(Debug, Default)]
struct State {
    priority: Priority,
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Control {
    /// A handle for work of this priority.
    pub fn new(priority: Priority) -> Self {
        Self(Arc::new(State {
            priority,
            ..State::default()
        }))
    }

    /// How urgent the work is.
    pub fn priority(&self) -> Priority {
        self.0.priority
    }

    /// Stops the work when its current stage ends, or at once if it is waiting. Witnesses whose
    /// sums are not complete by then fail with [`Error::Cancelled`](crate::Error::Cancelled), and
    /// others in their batch carry on. Any thread may call this, a progress callback too.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        crate::schedule::wake();
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    /// This handle's share of a call's [`Progress::done`](crate::Progress::done), in witnesses.
    pub fn done(&self) -> usize {
        self.0.done.load(Ordering::Relaxed)
    }

    pub(crate) fn count_one(&self) {
        self.0.done.fetch_add(1, Ordering::Relaxed);
    }
}
