//! Pippenger's method with the buckets filled by batched affine additions.
//!
//! Those cost six multiplications where blst's cost ten. For each digit place the points are sorted
//! by digit, and the sorted list is cut into equal lanes that advance in step, so the batches are
//! full however the digits fall. A lane gives up its sum whenever its digit changes. blst then
//! weights those few sums by their digits.

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::{Field, PrimeField};
use group::Group;
use rayon::prelude::*;

use super::affine::{Affine, BATCH, add_all};
use super::digits::{best_window, digit, digit_count};
use crate::point::Point;

/// Below this many points the lanes are too short to pay, and blst does it all.
const MIN_POINTS: usize = 1 << 13;
/// The most points sorted at a time.
const MAX_POINTS: usize = 1 << 23;
/// What weighting one bucket costs, in affine additions.
const BUCKET_COST: usize = 4;

/// A point whose coordinates can be reached. blstrs does not export their fields by name.
pub(super) trait Bucketed: Point {
    /// Partial sums of `points`, each with the magnitude of the digit that its points share.
    fn buckets(points: &[Self::Raw], digits: &[i32], window: u32)
    -> (Vec<Self::Raw>, Vec<[u8; 2]>);
}

macro_rules! impl_bucketed {
    ($affine:ty) => {
        impl Bucketed for $affine {
            fn buckets(
                points: &[Self::Raw],
                digits: &[i32],
                window: u32,
            ) -> (Vec<Self::Raw>, Vec<[u8; 2]>) {
                let sums = lane_sums(&sorted(digits, window), |index| {
                    let mut point = Self::default();
                    *point.as_mut() = points[index];
                    let infinite = points[index] == Self::Raw::default();
                    Affine {
                        x: point.x(),
                        y: point.y(),
                        infinite,
                    }
                });
                let raw = |sum: Affine<_>| *Self::from_raw_unchecked(sum.x, sum.y, false).as_ref();
                sums.into_iter()
                    .map(|(sum, weight)| (raw(sum), (weight as u16).to_le_bytes()))
                    .unzip()
            }
        }
    };
}

impl_bucketed!(G1Affine);
impl_bucketed!(G2Affine);

/// The sum of each point times its little-endian scalar.
pub(super) fn msm<P: Bucketed>(points: &[P::Raw], scalars: &[[u8; 32]]) -> P::Curve {
    if points.len() < MIN_POINTS {
        return P::msm(points, scalars.as_flattened(), Scalar::NUM_BITS);
    }
    let window = best_window(points.len(), BUCKET_COST);
    let shares = rayon::current_num_threads().div_ceil(digit_count(window) as usize);
    let share = points.len().div_ceil(shares).min(MAX_POINTS);

    let place_sum = |place| -> P::Curve {
        let share_sum = |(points, scalars): (&[P::Raw], &[[u8; 32]])| {
            let digits: Vec<_> = scalars
                .iter()
                .map(|scalar| digit(scalar, window, place))
                .collect();
            let (sums, weights) = P::buckets(points, &digits, window);
            P::msm(&sums, weights.as_flattened(), u16::BITS)
        };
        points
            .par_chunks(share)
            .zip(scalars.par_chunks(share))
            .map(share_sum)
            .sum()
    };
    let places = (0..digit_count(window)).into_par_iter().with_max_len(1);
    let places: Vec<_> = places.map(place_sum).collect();
    let shifted = |sum: P::Curve| (0..window).fold(sum, |sum, _| sum.double());
    places
        .into_iter()
        .rfold(P::Curve::identity(), |sum, place| shifted(sum) + place)
}

/// A point's index, and its digit.
type Entry = (u32, i32);

/// The non-zero digits in order of magnitude, by counting.
fn sorted(digits: &[i32], window: u32) -> Vec<Entry> {
    let entries = || {
        (0..)
            .zip(digits.iter().copied())
            .filter(|&(_, digit)| digit != 0)
    };
    let mut cursors = vec![0u32; (1 << (window - 1)) + 2];
    entries().for_each(|(_, digit)| cursors[digit.unsigned_abs() as usize + 1] += 1);
    (1..cursors.len()).for_each(|i| cursors[i] += cursors[i - 1]);
    let mut sorted = vec![(0, 0); cursors[cursors.len() - 1] as usize];
    for entry in entries() {
        let cursor = &mut cursors[entry.1.unsigned_abs() as usize];
        sorted[*cursor as usize] = entry;
        *cursor += 1;
    }
    sorted
}

/// Sums each lane's runs of one magnitude, with each point negated if its digit is negative.
fn lane_sums<F: Field>(
    entries: &[Entry],
    point: impl Fn(usize) -> Affine<F>,
) -> Vec<(Affine<F>, u32)> {
    // Each lane leaves a sum to be weighted, and each step costs an inversion.
    let lanes = (2 * entries.len().isqrt()).clamp(1, BATCH);
    let steps = entries.len().div_ceil(lanes);
    let mut finished = Vec::new();
    let (mut sums, mut weights) = (vec![Affine::IDENTITY; lanes], vec![0; lanes]);
    let (mut current, mut terms) = (Vec::new(), Vec::new());

    for step in 0..steps {
        current.clear();
        current.extend(entries[step..].iter().step_by(steps).copied());
        // A loop of nothing but loads lets the cache misses overlap.
        terms.clear();
        terms.extend(current.iter().map(|&(index, _)| point(index as usize)));
        for (lane, (term, (_, digit))) in terms.iter_mut().zip(&current).enumerate() {
            if *digit < 0 {
                term.y = -term.y;
            }
            if weights[lane] != digit.unsigned_abs() {
                finished.push((sums[lane], weights[lane]));
                (sums[lane], weights[lane]) = (Affine::IDENTITY, digit.unsigned_abs());
            }
        }
        add_all(&mut sums, &mut terms);
    }
    finished.extend(sums.into_iter().zip(weights));
    finished.retain(|(sum, _)| !sum.infinite);
    finished
}

#[cfg(test)]
mod tests {
    use group::Curve;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn agrees_with_blst<P: Bucketed>() {
        let mut rng = ChaCha8Rng::seed_from_u64(4);
        let few: Vec<_> = (0..50)
            .map(|_| P::Curve::random(&mut rng).to_affine())
            .collect();
        // Few distinct points, so that lanes meet equal and opposite ones.
        let points = few
            .iter()
            .flat_map(|&p| [p, -p, p])
            .chain([P::identity()])
            .cycle();
        let points: Vec<_> = points
            .take(MIN_POINTS + 37)
            .map(|point| *point.as_ref())
            .collect();

        let uniform: Vec<_> = points.iter().map(|_| Scalar::random(&mut rng)).collect();
        let (zero, one) = (Scalar::ZERO, Scalar::ONE);
        for pattern in [
            &uniform[..],
            &uniform[..1],
            &[zero],
            &[-one],
            &[zero, one, -one, one],
        ] {
            let scalars = pattern
                .iter()
                .cycle()
                .take(points.len())
                .map(Scalar::to_bytes_le);
            let scalars: Vec<_> = scalars.collect();
            let expected = P::msm(&points, scalars.as_flattened(), Scalar::NUM_BITS);
            assert_eq!(msm::<P>(&points, &scalars), expected);
        }
    }

    #[test]
    fn uniform_and_lopsided_sums_agree_with_blst() {
        agrees_with_blst::<G1Affine>();
        agrees_with_blst::<G2Affine>();
    }
}
