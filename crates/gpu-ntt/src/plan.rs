//! A transform's passes, and their tables.

use blstrs::Scalar;
use ff::{Field, PrimeField};
use fr_field::{Factor, Fr};
use gpu_device::{Buffer, Slice, SliceMut, Stream};
use kernels::ntt::{Pass, PassTables, Powers, TILE_BITS};

use crate::transform::squared;
use crate::{Error, Transform, root_of_unity};

/// The widest factor table that is kept whole: 8 MiB, which stays in the cache. A wider one is split
/// in two, at the price of a second multiplication an element.
const WHOLE_TABLE_BITS: u32 = 18;

/// All that a plan depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) transform: Transform,
    pub(crate) log_len: u32,
    pub(crate) to_reversed: bool,
}

/// The pass for one digit; `kernels::ntt::Pass` explains the terms.
#[derive(Debug)]
struct Step {
    digit_bits: u32,
    low_bits: u32,
    near: Buffer<Fr>,
    far: Buffer<Fr>,
    reversed: Buffer<Fr>,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) key: Key,
    twiddles: Buffer<Factor>,
    /// From the top digit down.
    steps: Vec<Step>,
}

/// The arguments of `kernels::ntt::Powers`.
#[derive(Clone, Copy)]
struct Table {
    high_bits: u32,
    digit_bits: u32,
    scale: Scalar,
    shift: Scalar,
    root: Scalar,
    twist: Scalar,
}

impl Table {
    const ONES: Self = Self {
        high_bits: 0,
        digit_bits: 0,
        scale: Scalar::ONE,
        shift: Scalar::ONE,
        root: Scalar::ONE,
        twist: Scalar::ONE,
    };

    /// The table, or an empty buffer if it would hold nothing but ones.
    fn unless_ones(self, stream: &Stream) -> Result<Buffer<Fr>, Error> {
        let ones = self.high_bits == 0 && self.scale == Scalar::ONE && self.shift == Scalar::ONE;
        if ones {
            Ok(stream.device().buffer(0)?)
        } else {
            self.build(stream)
        }
    }

    fn build(self, stream: &Stream) -> Result<Buffer<Fr>, Error> {
        let mut table = stream
            .device()
            .buffer(1 << (self.high_bits + self.digit_bits))?;
        let [scale, shift, root, twist] =
            [self.scale, self.shift, self.root, self.twist].map(Fr::from);
        stream.launch(
            table.len(),
            Powers {
                table: table.view_mut(),
                scale,
                shift,
                root,
                twist,
                digit_bits: self.digit_bits,
            },
        )?;
        Ok(table)
    }
}

/// The digits' widths, from the top. The last pass reads whole tiles end to end, so its digit may
/// fill one. The others leave a bit for a second column, and so move 64 bytes or more together.
fn digits(log_len: u32) -> Vec<u32> {
    let passes = 1 + log_len.saturating_sub(TILE_BITS).div_ceil(TILE_BITS - 1);
    (0..passes).map(|pass| (log_len + pass) / passes).collect()
}

impl Plan {
    pub(crate) fn new(stream: &Stream, key: Key) -> Result<Self, Error> {
        let Key {
            transform,
            log_len,
            to_reversed,
        } = key;
        let inverse_shift = transform
            .shift
            .invert()
            .into_option()
            .ok_or(Error::ZeroShift)?;
        let root_of = |log_len| {
            let root = root_of_unity(log_len).expect("lengths are checked");
            if transform.inverse {
                root.invert().unwrap()
            } else {
                root
            }
        };
        let (coset, scale) = match transform.inverse {
            false => (transform.shift, transform.scale),
            true => (
                inverse_shift,
                transform.scale * Scalar::TWO_INV.pow_vartime([log_len.into()]),
            ),
        };
        // The coset's powers belong to the coefficients, on whichever side those are.
        let (shift, twist) = if to_reversed != transform.inverse {
            (coset, Scalar::ONE)
        } else {
            (Scalar::ONE, coset)
        };

        let (mut steps, mut high_bits) = (Vec::new(), 0);
        for digit_bits in digits(log_len) {
            let low_bits = log_len - high_bits - digit_bits;
            let root = root_of(high_bits + digit_bits);
            // By the last pass `high` is all of the frequency but one digit, so its tables take the
            // scale and most of the twist for free.
            let (scale, twist) = if low_bits == 0 {
                (scale, twist)
            } else {
                (Scalar::ONE, Scalar::ONE)
            };
            let far_bits = if high_bits + digit_bits > WHOLE_TABLE_BITS {
                high_bits / 2
            } else {
                0
            };
            let far = Table {
                high_bits: far_bits,
                digit_bits,
                root,
                twist,
                ..Table::ONES
            };
            let near = Table {
                high_bits: high_bits - far_bits,
                digit_bits,
                scale,
                shift: squared(shift, low_bits),
                root: squared(root, far_bits),
                twist: squared(twist, far_bits),
            };
            let twisted_bits = if twist == Scalar::ONE { 0 } else { digit_bits };
            let reversed = Table {
                high_bits: twisted_bits,
                twist: squared(twist, high_bits),
                ..Table::ONES
            };
            let [near, far, reversed] =
                [near, far, reversed].map(|table| table.unless_ones(stream));
            steps.push(Step {
                digit_bits,
                low_bits,
                near: near?,
                far: far?,
                reversed: reversed?,
            });
            high_bits += digit_bits;
        }
        let powers =
            std::iter::successors(Some((Scalar::ONE, root_of(TILE_BITS))), |&(power, root)| {
                Some((power * root, root))
            });
        let powers: Vec<_> = powers
            .take(1 << (TILE_BITS - 1))
            .map(|(power, _)| Factor::from(Fr::from(power)))
            .collect();
        let twiddles: Vec<_> = (0..powers.len() as u32)
            .map(|i| powers[kernels::reverse_bits(i, TILE_BITS - 1) as usize])
            .collect();
        let twiddles = stream.buffer_from(&twiddles)?;
        Ok(Self {
            key,
            twiddles,
            steps,
        })
    }

    /// Queues the passes. A `source` shorter than `target` is spread out with zeros.
    pub(crate) fn run(
        &self,
        stream: &Stream,
        source: Slice<'_, Fr>,
        target: SliceMut<'_, Fr>,
    ) -> Result<(), Error> {
        let input = |order: usize| if order == 0 { source } else { *target };
        match self.key.to_reversed {
            true => self
                .steps
                .iter()
                .enumerate()
                .try_for_each(|(i, step)| self.pass::<true>(stream, step, input(i), target)),
            false => self
                .steps
                .iter()
                .rev()
                .enumerate()
                .try_for_each(|(i, step)| self.pass::<false>(stream, step, input(i), target)),
        }
    }

    fn pass<'a, const TO_REVERSED: bool>(
        &'a self,
        stream: &Stream,
        step: &'a Step,
        source: Slice<'a, Fr>,
        target: SliceMut<'a, Fr>,
    ) -> Result<(), Error>
    where
        Pass<'a, TO_REVERSED>: gpu_device::Compiled,
    {
        let tables = PassTables {
            twiddles: self.twiddles.view(),
            near: step.near.view(),
            far: step.far.view(),
            reversed: step.reversed.view(),
        };
        let spread_bits = (target.len() / source.len()).ilog2();
        let pass = Pass {
            source,
            target,
            tables,
            digit_bits: step.digit_bits,
            low_bits: step.low_bits,
            spread_bits,
        };
        Ok(stream.launch(pass.threads(), pass)?)
    }
}
