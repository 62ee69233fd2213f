//! Multiples of a generator G from a table of windows.
//!
//! A scalar is Σ dⱼ 2^wj with signed digits |dⱼ| ≤ 2^(w-1), and row j of the table holds d 2^wj G
//! for each positive digit d. A multiple is then one affine addition per row, and a run of scalars
//! shares each row's inversion.

use std::iter::repeat_n;

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use group::prime::PrimeCurveAffine;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::affine::{Affine, BATCH, add_all};
use super::digits::{best_window, digit, digit_count};
use crate::engine::{FixedBase, Sink};
use crate::{Group, Layout, Query, Result};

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
            best_window(queries.map(|query| layout.count(query)).sum(), 1)
        };
        Self::with_windows(window(Group::G1), window(Group::G2))
    }

    fn with_windows(g1_window: u32, g2_window: u32) -> Result<Self> {
        // blstrs does not export its base fields by name, so they are left to inference.
        let (g1, g2) = (G1Affine::generator(), G2Affine::generator());
        let g1 = Table::new(Affine::finite(g1.x(), g1.y()), g1_window)
            .encoding(|p| G1Affine::from_raw_unchecked(p.x, p.y, false).to_uncompressed());
        let g2 = Table::new(Affine::finite(g2.x(), g2.y()), g2_window)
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

struct Table<F> {
    window: u32,
    /// Entry d of row j is d 2^wj G, from d = 0 to 2^(w-1).
    rows: Vec<Vec<Affine<F>>>,
}

impl<F: Field> Table<F> {
    fn new(generator: Affine<F>, window: u32) -> Self {
        let mut power = [generator];
        let next_unit = |_| {
            let unit = power[0];
            for _ in 0..window {
                let mut term = power;
                add_all(&mut power, &mut term);
            }
            unit
        };
        let units: Vec<_> = (0..digit_count(window)).map(next_unit).collect();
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
        let mut row = Vec::with_capacity((1 << (window - 1)) + 1);
        row.extend([Affine::IDENTITY, unit]);
        for known in (0..window - 1).map(|round| 1 << round) {
            row.extend(repeat_n(row[known], known));
            let (old, new) = row[1..].split_at_mut(known);
            new.chunks_mut(BATCH)
                .zip(old.chunks(BATCH))
                .for_each(|(new, old)| add_all(new, &mut old.to_vec()));
        }
        row
    }

    fn multiples(&self, scalars: &[Scalar]) -> Vec<Affine<F>> {
        let scalars: Vec<_> = scalars.iter().map(Scalar::to_bytes_le).collect();
        let mut sums = vec![Affine::IDENTITY; scalars.len()];
        let mut terms = sums.clone();
        let mut current = vec![0; scalars.len()];
        for (place, row) in (0..).zip(&self.rows) {
            current
                .iter_mut()
                .zip(&scalars)
                .for_each(|(d, scalar)| *d = digit(scalar, self.window, place));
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
            add_all(&mut sums, &mut terms);
        }
        sums
    }

    fn encoding<const N: usize>(self, encode: fn(Affine<F>) -> [u8; N]) -> Multiplier {
        Box::new(move |scalars, sink| {
            let runs = scalars.par_chunks(BATCH).enumerate();
            runs.try_for_each(|(run, scalars)| {
                let points: Vec<_> = self.multiples(scalars).into_iter().map(encode).collect();
                sink(run * BATCH * N, points.as_flattened())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use group::Curve;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::cpu::digits::MAX_WINDOW;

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
                let sink = |start: usize, bytes: &[u8]| {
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
