//! Making and converting arrays of points: multiples of one base, and the uncompressed encoding.

use fr_field::{Fp, Fr};
use simt::{Kernel, Slice, SliceMut, Thread};

use crate::curve::{Affine, Coordinate, Xyzz};
use crate::msm::{NO_DIGIT, Windows};

/// Multiplies one base by a scalar for each thread, with an addition a window.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Multiply<'a, F: Coordinate> {
    /// For each of the windows' buckets, the multiple of the base that it stands for.
    pub table: Slice<'a, Affine<F>>,
    /// The scalars.
    pub scalars: Slice<'a, Fr>,
    /// Receives the multiples.
    pub multiples: SliceMut<'a, Xyzz<F>>,
    /// How scalars are cut.
    pub windows: Windows,
}

impl<F: Coordinate> Kernel for Multiply<'_, F> {
    const THREADS: u32 = 128;
    const RESIDENT_BLOCKS: u32 = 2;

    #[inline(always)]
    fn run(self, thread: Thread) {
        if thread.id() >= self.scalars.len() {
            return;
        }
        let mut sum = Xyzz::IDENTITY;
        self.windows.recode(
            self.scalars.load(thread.id()),
            #[inline(always)]
            |_, digit| {
                if digit != NO_DIGIT {
                    sum = sum.plus_affine(self.table.load(digit as usize >> 1), digit & 1 == 1);
                }
            },
        );
        self.multiples.store(thread.id(), sum);
    }
}
export!("points": g1_multiply, "points": g2_multiply = Multiply);

/// Makes points affine. Each thread takes every `total`-th one, and inverts only their product.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Normalise<'a, F: Coordinate> {
    /// The points.
    pub source: Slice<'a, Xyzz<F>>,
    /// Receives them. Meanwhile it holds the running products.
    pub target: SliceMut<'a, Affine<F>>,
}

impl<F: Coordinate> Kernel for Normalise<'_, F> {
    const THREADS: u32 = 64;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let denominator = |point: Xyzz<F>| {
            if point.is_identity() {
                F::ONE
            } else {
                point.coordinates()[3]
            }
        };
        let (mut index, mut product) = (thread.id(), F::ONE);
        if index >= self.source.len() {
            return;
        }
        while index < self.source.len() {
            self.target.store(index, [product; 2]);
            product = product.times(denominator(self.source.load(index)));
            index += thread.total();
        }
        let mut inverse = product.inverse();
        while index > thread.id() {
            index -= thread.total();
            let point = self.source.load(index);
            let [x, y, zz, _] = point.coordinates();
            let over_zzz = inverse.times(self.target.load(index)[0]);
            inverse = inverse.times(denominator(point));
            let over_z = zz.times(over_zzz);
            let affine = [x.times(over_z).times(over_z), y.times(over_zzz)];
            self.target.store(
                index,
                if point.is_identity() {
                    [F::ZERO; 2]
                } else {
                    affine
                },
            );
        }
    }
}
export!("points": g1_normalise, "points": g2_normalise = Normalise);

/// The flag of the identity, in the top limb of an encoded point's first element.
const INFINITY: u32 = 0x4000_0000;

/// Between big-endian bytes and limbs, either way.
#[inline(always)]
fn reversed(mut limbs: [u32; 12]) -> [u32; 12] {
    limbs.reverse();
    for i in 0..12 {
        limbs[i] = limbs[i].swap_bytes();
    }
    limbs
}

/// Where the encoding puts a point's `i`-th element of `Fp`: in G2, `c1` comes before `c0`.
#[inline(always)]
fn encoded_place<F: Coordinate>(i: usize) -> usize {
    i ^ (F::DEGREE - 1)
}

/// Decodes uncompressed points in place, a thread each, and checks that they are on the curve.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Decode<'a, F: Coordinate> {
    /// The encodings, and then the points. A refused one is left as the identity.
    pub points: SliceMut<'a, Affine<F>>,
    /// Its one word is lowered to `first + i` for each point `i` that is refused.
    pub first_refused: SliceMut<'a, u32>,
    /// The number of the first point.
    pub first: u32,
    /// Whether the identity is accepted.
    pub allow_identity: bool,
}

impl<F: Coordinate> Kernel for Decode<'_, F> {
    const THREADS: u32 = 128;

    #[inline(always)]
    fn run(self, thread: Thread) {
        if thread.id() >= self.points.len() {
            return;
        }
        let encoded = self.points.load(thread.id());
        let encoded: &[[u32; 12]] = bytemuck::cast_slice(&encoded);
        let mut point = [F::ZERO; 2];
        let (mut canonical, mut differs_from_identity) = (true, 0);
        for i in 0..2 * F::DEGREE {
            let integer = reversed(encoded[encoded_place::<F>(i)]);
            for limb in 0..12 {
                let flag = if encoded_place::<F>(i) == 0 && limb == 11 {
                    INFINITY
                } else {
                    0
                };
                differs_from_identity |= integer[limb] ^ flag;
            }
            // Any flag puts the integer above the modulus.
            match Fp::from_integer(integer) {
                Some(element) => bytemuck::cast_slice_mut(&mut point)[i] = element,
                None => canonical = false,
            }
        }
        let [x, y] = point;
        let on_curve = canonical && y.times(y) == x.times(x).times(x) + F::B;
        if !(on_curve || self.allow_identity && differs_from_identity == 0) {
            self.first_refused
                .lower_to(0, self.first + thread.id() as u32);
        }
        self.points
            .store(thread.id(), if on_curve { point } else { [F::ZERO; 2] });
    }
}
export!("points": g1_decode, "points": g2_decode = Decode);

/// Replaces points by their uncompressed encodings, a thread each.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Encode<'a, F: Coordinate>(pub SliceMut<'a, Affine<F>>);

impl<F: Coordinate> Kernel for Encode<'_, F> {
    const THREADS: u32 = 128;

    #[inline(always)]
    fn run(self, thread: Thread) {
        if thread.id() >= self.0.len() {
            return;
        }
        let (point, mut encoded) = (self.0.load(thread.id()), [F::ZERO; 2]);
        for i in 0..2 * F::DEGREE {
            let mut integer = bytemuck::cast_slice::<_, Fp>(&point)[i].to_integer();
            if encoded_place::<F>(i) == 0 && point[1] == F::ZERO {
                integer[11] = INFINITY;
            }
            bytemuck::cast_slice_mut(&mut encoded)[encoded_place::<F>(i)] = reversed(integer);
        }
        self.0.store(thread.id(), encoded);
    }
}
export!("points": g1_encode, "points": g2_encode = Encode);
