//! Timing within a budget.

use std::time::{Duration, Instant};

use anyhow::Result;

const MOST_RUNS: usize = 10;

/// The median wall time of some runs.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The median.
    pub median: Duration,
    /// The runs that counted.
    pub runs: usize,
}

impl Timing {
    /// Runs `work` until `budget` is spent, ten times at most. The first run is a warm-up, unless
    /// it is the only one.
    pub fn of(budget: Duration, mut work: impl FnMut() -> Result<()>) -> Result<Self> {
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || (times.len() < MOST_RUNS && began.elapsed() < budget) {
            let start = Instant::now();
            work()?;
            times.push(start.elapsed());
        }
        let mut times = times.split_off(usize::from(times.len() > 1));
        times.sort_unstable();
        let runs = times.len();
        let median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
        Ok(Self { median, runs })
    }

    /// The median in milliseconds.
    pub fn milliseconds(self) -> f64 {
        self.median.as_secs_f64() * 1e3
    }
}
