//! Inputs, timing and tables.

use std::time::{Duration, Instant};

use anyhow::Result;
use blstrs::Scalar;
use ff::Field;
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;
use rayon::prelude::*;

const MOST_RUNS: usize = 5;
/// No further run starts once the timed runs have taken this long.
const BUDGET: Duration = Duration::from_secs(3);

/// The median wall time of some runs.
#[derive(Clone, Copy)]
pub struct Timing {
    pub median: Duration,
    runs: usize,
}

impl Timing {
    /// Times `work` after one untimed run, and returns every run's result for checking.
    pub fn of<T>(mut work: impl FnMut() -> Result<T>) -> Result<(Self, Vec<T>)> {
        let warm_up = work()?;
        let (timing, mut results) = Self::of_warm(work)?;
        results.push(warm_up);
        Ok((timing, results))
    }

    /// Times `work`, which has run before.
    pub fn of_warm<T>(mut work: impl FnMut() -> Result<T>) -> Result<(Self, Vec<T>)> {
        let (mut times, mut results) = (Vec::new(), Vec::new());
        while times.len() < MOST_RUNS && times.iter().sum::<Duration>() < BUDGET {
            let start = Instant::now();
            results.push(work()?);
            times.push(start.elapsed());
        }
        times.sort_unstable();
        let runs = times.len();
        let median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
        Ok((Self { median, runs }, results))
    }
}

pub fn print_header(subject: &str, peer: &str) {
    println!("| {subject} | Log size | Grotto, ms | {peer}, ms | Speed-up | Runs |");
    println!("|---|--:|--:|--:|--:|--:|");
}

pub fn print_row(case: &str, log_size: u32, ours: Timing, peer: Timing) {
    let [our_ms, peer_ms] = [ours, peer].map(|timing| timing.median.as_secs_f64() * 1e3);
    // Three significant digits.
    let rounded = |ms: f64| format!("{ms:.*}", (2.0 - ms.log10().floor()).max(0.0) as usize);
    println!(
        "| {case} | {log_size} | {} | {} | {:.2} | {}, {} |",
        rounded(our_ms),
        rounded(peer_ms),
        peer_ms / our_ms,
        ours.runs,
        peer.runs
    );
}

/// Enough uniform scalars for the largest of `log_sizes`.
pub fn uniform_scalars(log_sizes: &[u32], seed: u64) -> Vec<Scalar> {
    let count = log_sizes.iter().max().map_or(0, |log_size| 1 << log_size);
    let mut scalars: Vec<_> = rayon::iter::repeat_n(Scalar::ZERO, count).collect();
    scalars
        .par_chunks_mut(1 << 14)
        .enumerate()
        .for_each(|(run, scalars)| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(run as u64);
            scalars.fill_with(|| Scalar::random(&mut rng));
        });
    scalars
}
