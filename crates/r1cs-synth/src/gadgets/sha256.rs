//! SHA-256 (FIPS 180-4), whose witness is computed a word at a time.

use std::array;

use super::adder::Adder;
use super::{Num, Word};
use crate::{Builder, Wire};

/// The state before the first block: the fractional parts of the first primes' square roots.
pub const INITIAL_STATE: [u32; 8] = fractions_of_roots(2);

/// The fractional parts of the first primes' cube roots.
const ROUND_CONSTANTS: [u32; 64] = fractions_of_roots(3);

/// The digest of a message of whole words. Message and digest are big-endian words.
pub fn hash<B: Builder>(
    cs: &mut B,
    message: impl IntoIterator<Item = Word<B::Wire>>,
) -> [Word<B::Wire>; 8] {
    let zeros = [Word::constant(0); 16];
    let mut state = INITIAL_STATE.map(Word::constant);
    let (mut block, mut words) = (zeros, 0);
    for word in message.into_iter().chain([Word::constant(1 << 31)]) {
        block[words % 16] = word;
        words += 1;
        if words % 16 == 0 {
            state = compress(cs, &state, &block);
            block = zeros;
        }
    }
    if words % 16 > 14 {
        state = compress(cs, &state, &block);
        block = zeros;
    }
    let message_bits = 32 * (words as u64 - 1);
    block[14] = Word::constant((message_bits >> 32) as u32);
    block[15] = Word::constant(message_bits as u32);
    compress(cs, &state, &block)
}

/// Splits a number into bits, and gives its 32 little-endian bytes as words of a message.
pub fn words_of<B: Builder>(cs: &mut B, number: Num<B::Wire>) -> [Word<B::Wire>; 8] {
    number.to_words(cs).map(|word| word.swap_bytes())
}

/// Reads a digest's bytes as a little-endian number, less the top two bits.
pub fn number_of<B: Builder>(cs: &mut B, digest: &[Word<B::Wire>; 8]) -> Num<B::Wire> {
    Num::from_words(cs, &digest.map(|word| word.swap_bytes()))
}

/// The digest of numbers, as a number: [`words_of`] each, [`hash`], and [`number_of`].
pub fn hash_numbers<B: Builder>(cs: &mut B, numbers: &[Num<B::Wire>]) -> Num<B::Wire> {
    let message: smallvec::SmallVec<[_; 8]> = numbers.iter().map(|&n| words_of(cs, n)).collect();
    let digest = hash(cs, message.as_flattened().iter().copied());
    number_of(cs, &digest)
}

/// The compression function.
pub fn compress<B: Builder>(
    cs: &mut B,
    state: &[Word<B::Wire>; 8],
    block: &[Word<B::Wire>; 16],
) -> [Word<B::Wire>; 8] {
    let mut adder = Adder::new();

    let mut w: [_; 64] = array::from_fn(|t| block[t % 16]);
    for t in 16..64 {
        let s0 = small_sigma(cs, &w[t - 15], [7, 18, 3]);
        let s1 = small_sigma(cs, &w[t - 2], [17, 19, 10]);
        w[t] = adder.add(cs, [w[t - 16], s0, w[t - 7], s1]);
    }

    // The new a and e stay as lists of operands until they are needed, so that the last round's
    // lists can take the old state as one more operand, in place of a further sum.
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *state;
    let (mut next_a, mut next_e) = ([a; 7], [e; 6]);
    for t in 0..64 {
        if t > 0 {
            e = adder.add(cs, next_e);
        }
        let s1 = big_sigma(cs, &e, [6, 11, 25]);
        let ch = Word::choose(cs, &e, &f, &g);
        if t > 0 {
            a = adder.add(cs, next_a);
        }
        let s0 = big_sigma(cs, &a, [2, 13, 22]);
        let maj = Word::majority(cs, &a, &b, &c);
        let k = Word::constant(ROUND_CONSTANTS[t]);
        next_e = [h, s1, ch, k, w[t], d];
        next_a = [h, s1, ch, k, w[t], s0, maj];
        (h, g, f, d, c, b) = (g, f, e, c, b, a);
    }

    let sums = [
        adder.add::<_, 8>(cs, array::from_fn(|i| *next_a.get(i).unwrap_or(&state[0]))),
        adder.add(cs, [state[1], b]),
        adder.add(cs, [state[2], c]),
        adder.add(cs, [state[3], d]),
        adder.add::<_, 7>(cs, array::from_fn(|i| *next_e.get(i).unwrap_or(&state[4]))),
        adder.add(cs, [state[5], f]),
        adder.add(cs, [state[6], g]),
        adder.add(cs, [state[7], h]),
    ];
    adder.flush(cs);
    sums
}

/// σ: two rotations and a shift, combined by exclusive or.
#[inline(always)]
fn small_sigma<W: Wire>(cs: &mut impl Builder<Wire = W>, x: &Word<W>, by: [u32; 3]) -> Word<W> {
    x.rotate_right(by[0])
        .xor(cs, &x.rotate_right(by[1]))
        .xor(cs, &x.shift_right(by[2]))
}

/// Σ: three rotations, combined by exclusive or.
#[inline(always)]
fn big_sigma<W: Wire>(cs: &mut impl Builder<Wire = W>, x: &Word<W>, by: [u32; 3]) -> Word<W> {
    x.rotate_right(by[0])
        .xor(cs, &x.rotate_right(by[1]))
        .xor(cs, &x.rotate_right(by[2]))
}

/// The first 32 bits after the point of the `degree`-th root of each of the first `N` primes.
const fn fractions_of_roots<const N: usize>(degree: u32) -> [u32; N] {
    let mut fractions = [0; N];
    let (mut found, mut candidate) = (0, 2u128);
    while found < N {
        let mut divisor = 2;
        while !candidate.is_multiple_of(divisor) {
            divisor += 1;
        }
        if divisor == candidate {
            // The root times 2^32, bit by bit from the top.
            let (mut root, mut bit) = (0u128, 1 << 36);
            while bit > 0 {
                if (root | bit).pow(degree) <= candidate << (32 * degree) {
                    root |= bit;
                }
                bit >>= 1;
            }
            fractions[found] = root as u32;
            found += 1;
        }
        candidate += 1;
    }
    fractions
}
