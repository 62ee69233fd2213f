//! Multiples of a generator G from a table of windows.
//!
//! A scalar is Σ dⱼ 2^wj with signed digits |dⱼ| ≤ 2^(w-1), and row j of the table holds d 2^wj G
//! for each positive digit d. A multiple is then one affine addition per row, and a run of scalars
//! shares each row's inversion.

use std::iter::repeat_n;

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::{Field, PrimeField};
use group::prime::PrimeCurveAffine;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::affine::{Adder, Affine};
use crate::engine::{FixedBase, Sink};
use crate::{Group, Layout, Query, Result};

/// The additions that share an inversion: enough to hide it, and few enough for the L2 cache.
const RUN: usize = 1 << 10;
/// The widest window. Its table takes 50 MB in G1.
const MAX_WINDOW: u32 = 16;

type Multiplier = Box<dyn Fn(&[Scalar], &Sink<'_>) -> Result<()> + Send + Sync>;

/// A table for each group.
pub(crate) struct CpuFixedBase {
    threads: ThreadPool,
    g1: Multiplier,
    g2: Multiplier,
}

impl CpuFixedBase {
    pub fn new(layout: &Layout) -> Result<Self> {
        let window = |group| {
            let queries = Query::ALL
                .into_iter()
                .filter(|query| query.group() == group);
            best_window(queries.map(|query| layout.count(query)).sum())
        };
        Self::with_windows(window(Group::G1), window(Group::G2))
    }

    fn with_windows(g1_window: u32, g2_window: u32) -> Result<Self> {
        // blstrs does not export its base fields by name, so they are left to inference.
        let (g1, g2) = (G1Affine::generator(), G2Affine::generator());
        let g1 = Table::new(
            Affine {
                x: g1.x(),
                y: g1.y(),
            },
            g1_window,
        )
        .encoding(|p| G1Affine::from_raw_unchecked(p.x, p.y, false).to_uncompressed());
        let g2 = Table::new(
            Affine {
                x: g2.x(),
                y: g2.y(),
            },
            g2_window,
        )
        .encoding(|p| G2Affine::from_raw_unchecked(p.x, p.y, false).to_uncompressed());
        Ok(Self {
            threads: super::own_threads()?,
            g1,
            g2,
        })
    }
}

impl FixedBase for CpuFixedBase {
    fn multiples(&mut self, group: Group, scalars: &[Scalar], sink: &Sink<'_>) -> Result<()> {
        self.threads.install(|| match group {
            Group::G1 => (self.g1)(scalars, sink),
            Group::G2 => (self.g2)(scalars, sink),
        })
    }
}

/// The rows that a scalar's bits and its last carry need.
fn rows(window: u32) -> u32 {
    (Scalar::NUM_BITS + 1).div_ceil(window)
}

/// The window with the fewest additions: one for each table entry, and one a row for each point.
fn best_window(points: usize) -> u32 {
    let additions = |&window: &u32| rows(window) as usize * (points + (1 << (window - 1)));
    (2..=MAX_WINDOW).min_by_key(additions).unwrap_or(MAX_WINDOW)
}

struct Table<F> {
    window: u32,
    /// Entry d of row j is d 2^wj G, from d = 0 to 2^(w-1).
    rows: Vec<Vec<Affine<F>>>,
}

impl<F: Field> Table<F> {
    fn new(generator: Affine<F>, window: u32) -> Self {
        let mut adder = Adder::default();
        let mut power = [generator];
        let next_unit = |_| {
            let unit = power[0];
            for _ in 0..window {
                let term = power;
                adder.add(&mut power, &term);
            }
            unit
        };
        let units: Vec<_> = (0..rows(window)).map(next_unit).collect();
        Self {
            window,
            rows: units
                .into_par_iter()
                .map(|unit| Self::row(unit, window))
                .collect(),
        }
    }

    /// Each round adds k units to the entries 1 to k, which doubles the row.
    fn row(unit: Affine<F>, window: u32) -> Vec<Affine<F>> {
        let mut adder = Adder::default();
        let mut row = Vec::with_capacity((1 << (window - 1)) + 1);
        row.extend([Affine::IDENTITY, unit]);
        for known in (0..window - 1).map(|round| 1 << round) {
            row.extend(repeat_n(row[known], known));
            let (old, new) = row[1..].split_at_mut(known);
            new.chunks_mut(RUN)
                .zip(old.chunks(RUN))
                .for_each(|(new, old)| adder.add(new, old));
        }
        row
    }

    fn multiples(&self, scalars: &[Scalar], adder: &mut Adder<F>) -> Vec<Affine<F>> {
        let mut digits: Vec<_> = scalars.iter().map(Digits::of).collect();
        let mut sums = vec![Affine::IDENTITY; scalars.len()];
        let mut terms = sums.clone();
        let mut current = vec![0; scalars.len()];
        for row in &self.rows {
            current
                .iter_mut()
                .zip(&mut digits)
                .for_each(|(d, rest)| *d = rest.next(self.window));
            // A loop of nothing but loads lets the cache misses overlap.
            terms
                .iter_mut()
                .zip(&current)
                .for_each(|(t, d)| *t = row[d.unsigned_abs() as usize]);
            let negative = terms
                .iter_mut()
                .zip(&current)
                .filter(|(_, digit)| **digit < 0);
            negative.for_each(|(term, _)| term.y = -term.y);
            adder.add(&mut sums, &terms);
        }
        sums
    }

    fn encoding<const N: usize>(self, encode: fn(Affine<F>) -> [u8; N]) -> Multiplier {
        Box::new(move |scalars, sink| {
            let runs = scalars.par_chunks(RUN).enumerate();
            runs.try_for_each_init(Adder::default, |adder, (run, scalars)| {
                let points: Vec<_> = self
                    .multiples(scalars, adder)
                    .into_iter()
                    .map(encode)
                    .collect();
                sink(run * RUN, points.as_flattened())
            })
        })
    }
}

/// The signed digits of a scalar that have not been taken yet.
struct Digits {
    low: u128,
    high: u128,
    carry: bool,
}

impl Digits {
    fn of(scalar: &Scalar) -> Self {
        let bytes = scalar.to_bytes_le();
        let (halves, _) = bytes.as_chunks();
        let (low, high) = (
            u128::from_le_bytes(halves[0]),
            u128::from_le_bytes(halves[1]),
        );
        Self {
            low,
            high,
            carry: false,
        }
    }

    fn next(&mut self, window: u32) -> i32 {
        let digit = (self.low as i32 & ((1 << window) - 1)) + i32::from(self.carry);
        self.low = self.low >> window | self.high << (u128::BITS - window);
        self.high >>= window;
        self.carry = digit > 1 << (window - 1);
        digit - (i32::from(self.carry) << window)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use group::Curve;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn every_window_gives_blsts_multiples() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let powers = (0..255)
            .step_by(17)
            .map(|bit| Scalar::from(2).pow_vartime([bit]));
        let mut scalars: Vec<_> = powers
            .flat_map(|p| [p, -p, p.double() - Scalar::ONE])
            .collect();
        scalars.extend((0..20).map(|_| Scalar::random(&mut rng)));
        let g1 = scalars
            .iter()
            .flat_map(|s| (G1Affine::generator() * s).to_affine().to_uncompressed());
        let g2 = scalars
            .iter()
            .flat_map(|s| (G2Affine::generator() * s).to_affine().to_uncompressed());
        let expected: [(_, Vec<_>); 2] = [(Group::G1, g1.collect()), (Group::G2, g2.collect())];

        for window in 2..=MAX_WINDOW {
            let mut tables = CpuFixedBase::with_windows(window, window.min(10)).unwrap();
            for (group, expected) in &expected {
                let found = Mutex::new(vec![0; expected.len()]);
                let sink = |first: usize, bytes: &[u8]| {
                    let start = first * group.point_bytes();
                    found.lock().unwrap()[start..][..bytes.len()].copy_from_slice(bytes);
                    Ok(())
                };
                tables.multiples(*group, &scalars, &sink).unwrap();
                assert!(
                    *found.lock().unwrap() == *expected,
                    "{group:?}, window {window}"
                );
            }
        }
    }
}
