//! A scalar as Σ dⱼ 2^wj, with signed digits |dⱼ| ≤ 2^(w-1).

use blstrs::Scalar;
use ff::PrimeField;

/// The widest window: a digit's magnitude fits a `u16`.
pub(super) const MAX_WINDOW: u32 = 16;

/// The digits that a scalar's bits and its last carry need.
pub(super) fn digit_count(window: u32) -> u32 {
    (Scalar::NUM_BITS + 1).div_ceil(window)
}

/// The window with the least cost, if each digit costs one addition a point and `per_entry`
/// additions for each value that it can take.
pub(super) fn best_window(points: usize, per_entry: usize) -> u32 {
    let cost =
        |&window: &u32| digit_count(window) as usize * (points + (per_entry << (window - 1)));
    (2..=MAX_WINDOW).min_by_key(cost).unwrap_or(MAX_WINDOW)
}

/// Digit `place` of a little-endian scalar, by Booth's recoding: a window's top bit counts
/// negatively, and the next window makes up for that.
pub(super) fn digit(scalar: &[u8; 32], window: u32, place: u32) -> i32 {
    let start = place * window;
    let byte = (start.saturating_sub(1) as usize / 8).min(28);
    let word = u32::from_le_bytes(std::array::from_fn(|i| scalar[byte + i]));
    // The window's bits, above the bit before them.
    let bits = ((u64::from(word) << 1) >> (start - 8 * byte as u32)) as i32 & ((2 << window) - 1);
    (bits >> 1) + (bits & 1) - (bits >> window << window)
}
