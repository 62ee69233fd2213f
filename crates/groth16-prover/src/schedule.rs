//! Shares engines between callers, and spreads a call's jobs over them.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// Workers that each run one batch at a time, for any number of callers.
pub(crate) struct Pool<W> {
    size: usize,
    idle: Mutex<VecDeque<W>>,
    returned: Condvar,
}

impl<W: Send> Pool<W> {
    pub fn new(workers: Vec<W>) -> Self {
        assert!(!workers.is_empty(), "a back end has at least one engine");
        Self {
            size: workers.len(),
            idle: Mutex::new(workers.into()),
            returned: Condvar::new(),
        }
    }

    /// Cuts `jobs` into batches of at most `limit`, runs each on whichever worker is free, and
    /// returns the batches' results in order.
    pub fn run<J: Sync, R: Send>(
        &self,
        jobs: &[J],
        limit: usize,
        work: impl Fn(&mut W, &[J]) -> R + Sync,
    ) -> Vec<R> {
        let batches = batches(jobs.len(), self.size, limit);
        let threads = self.size.min(batches.len());
        let queue = Mutex::new(batches.into_iter());
        let next = || lock(&queue).next();
        let drain = || -> Vec<_> {
            let run = |batch: Range<usize>| (batch.start, self.lend(|w| work(w, &jobs[batch])));
            std::iter::from_fn(next).map(run).collect()
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(drain)).collect();
            let join = |thread: thread::ScopedJoinHandle<'_, _>| thread.join();
            threads
                .into_iter()
                .flat_map(|t| join(t).unwrap_or_else(|p| resume_unwind(p)))
                .collect()
        });
        results.sort_by_key(|(start, _)| *start);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Waits for an idle worker and lends it to `work`.
    fn lend<R>(&self, work: impl FnOnce(&mut W) -> R) -> R {
        let idle = self
            .returned
            .wait_while(lock(&self.idle), |idle| idle.is_empty());
        let worker = idle.unwrap_or_else(PoisonError::into_inner).pop_front();
        let mut loan = Loan { pool: self, worker };
        work(
            loan.worker
                .as_mut()
                .expect("the wait ends when a worker is idle"),
        )
    }
}

/// Returns a worker even if a callback panics, so that other callers do not wait for ever.
struct Loan<'a, W> {
    pool: &'a Pool<W>,
    worker: Option<W>,
}

impl<W> Drop for Loan<'_, W> {
    fn drop(&mut self) {
        lock(&self.pool.idle).extend(self.worker.take());
        self.pool.returned.notify_one();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The fewest batches of at most `limit` jobs that give every worker an equal share.
fn batches(jobs: usize, workers: usize, limit: usize) -> Vec<Range<usize>> {
    let count = jobs.div_ceil(limit).next_multiple_of(workers).min(jobs);
    (0..count)
        .map(|batch| batch * jobs / count..(batch + 1) * jobs / count)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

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

    #[test]
    fn all_workers_run_at_once_and_results_keep_their_order() {
        let jobs: Vec<u32> = (0..60).collect();
        let all_busy = Barrier::new(3);
        let results = Pool::new(vec!['a', 'b', 'c']).run(&jobs, 10, |worker, batch| {
            all_busy.wait();
            (*worker, batch.to_vec())
        });
        let (mut workers, batches): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        workers.sort_unstable();
        assert_eq!(workers, ['a', 'a', 'b', 'b', 'c', 'c']);
        assert_eq!(batches.concat(), jobs);
    }

    #[test]
    fn a_panic_reaches_the_caller_and_frees_the_worker() {
        let pool = Pool::new(vec![7]);
        let panicked = std::panic::catch_unwind(|| pool.run(&[()], 1, |_, _| panic!("callback")));
        assert!(panicked.is_err());
        assert_eq!(pool.run(&[()], 1, |worker, _| *worker), [7]);
    }
}
