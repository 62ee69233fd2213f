//! Points of `y^2 = x^3 + b`, over `Fp` for G1 and `Fp2` for G2.
//!
//! The formulas are the XYZZ ones for `a = 0` of the Explicit-Formulas Database (madd-2008-s,
//! add-2008-s, dbl-2008-s-1), completed with branches for the identity and for equal and opposite
//! points. Both curves have odd order, so no point on them has `y = 0`.

use bytemuck::{Pod, Zeroable};
use fr_field::{Arithmetic, Fp, Fp2, Loosen};

mod sealed {
    pub trait Sealed {}
    impl Sealed for fr_field::Fp {}
    impl Sealed for fr_field::Fp2 {}
}

/// The field of a group's coordinates.
pub trait Coordinate: Loosen + Send + Sync + core::fmt::Debug + sealed::Sealed {
    /// How many elements of `Fp` make one of this field.
    const DEGREE: usize;
    /// The curve's constant term.
    const B: Self;
}

impl Coordinate for Fp {
    const DEGREE: usize = 1;
    const B: Self = Fp::small(4);
}

impl Coordinate for Fp2 {
    const DEGREE: usize = 2;
    const B: Self = Fp2 {
        c0: Fp::B,
        c1: Fp::B,
    };
}

/// `[x, y]`, or zeros for the identity, as blst keeps it.
pub type Affine<F> = [F; 2];

/// `[X, Y, Z]` for the point `(X / Z^2, Y / Z^3)`, as blst keeps it.
pub type Jacobian<F> = [F; 3];

/// `[X, Y, ZZ, ZZZ]` for the point `(X / ZZ, Y / ZZZ)`, where `ZZ^3 = ZZZ^2`.
///
/// The identity is all zero bits, so zeroed memory holds identities.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct Xyzz<F: Coordinate>([F::Loose; 4]);

// SAFETY: a transparent wrapper of an array of plain data.
unsafe impl<F: Coordinate> Zeroable for Xyzz<F> {}
// SAFETY: as above.
unsafe impl<F: Coordinate> Pod for Xyzz<F> {}

impl<F: Coordinate> Xyzz<F> {
    /// The point at infinity.
    pub const IDENTITY: Self = Self([Arithmetic::ZERO; 4]);

    /// Whether this is the point at infinity.
    #[inline(always)]
    pub fn is_identity(self) -> bool {
        self.0[2] == Arithmetic::ZERO
    }

    /// `[X, Y, ZZ, ZZZ]`.
    #[inline(always)]
    pub fn coordinates(self) -> [F; 4] {
        let [x, y, zz, zzz] = self.0;
        [
            F::tighten(x),
            F::tighten(y),
            F::tighten(zz),
            F::tighten(zzz),
        ]
    }

    /// `self + other`, or `self - other`: eight multiplications, two of which share a reduction,
    /// and two squarings. Calling the plain products is as fast as inlining them, in half the code.
    #[inline(always)]
    pub fn plus_affine(self, [x2, y2]: Affine<F>, subtract: bool) -> Self {
        if y2 == F::ZERO {
            return self;
        }
        let (x2, y2) = (x2.loosen(false), y2.loosen(subtract));
        if self.is_identity() {
            return Self([x2, y2, Arithmetic::ONE, Arithmetic::ONE]);
        }
        let [x1, y1, zz, zzz] = self.0;
        let p = x2.times(zz) - x1;
        let r = y2.times(zzz) - y1;
        if p.vanishes() {
            return if r.vanishes() {
                self.doubled()
            } else {
                Self::IDENTITY
            };
        }
        let pp = p.squared();
        let zz = zz.times(pp);
        let q = x1.times(pp);
        let ppp = p.times(pp);
        let zzz = zzz.times(ppp);
        let x3 = r.squared() - ppp - q - q;
        Self([x3, Arithmetic::mul_sub(r, q - x3, y1, ppp), zz, zzz])
    }

    /// `self + other`, in fourteen multiplications.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        if other.is_identity() {
            return self;
        }
        if self.is_identity() {
            return other;
        }
        let ([x1, y1, zz1, zzz1], [x2, y2, zz2, zzz2]) = (self.0, other.0);
        let (u, s) = (x1.times(zz2), y1.times(zzz2));
        let p = x2.times(zz1) - u;
        let r = y2.times(zzz1) - s;
        if p.vanishes() {
            return if r.vanishes() {
                self.doubled()
            } else {
                Self::IDENTITY
            };
        }
        let pp = p.times(p);
        let (ppp, q) = (p.times(pp), u.times(pp));
        let x3 = r.times(r) - ppp - q - q;
        let y3 = r.times(q - x3) - s.times(ppp);
        Self([
            x3,
            y3,
            zz1.times(zz2).times(pp),
            zzz1.times(zzz2).times(ppp),
        ])
    }

    #[inline(always)]
    fn doubled(self) -> Self {
        let [x, y, zz, zzz] = self.0;
        let u = y.doubled();
        let v = u.times(u);
        let (w, s, xx) = (u.times(v), x.times(v), x.times(x));
        let m = xx.doubled() + xx;
        let x3 = m.times(m) - s.doubled();
        Self([x3, m.times(s - x3) - w.times(y), v.times(zz), w.times(zzz)])
    }

    /// The same point, with `Z = ZZ`.
    #[inline(always)]
    pub fn to_jacobian(self) -> Jacobian<F> {
        let [x, y, zz, zzz] = self.coordinates();
        [x.times(zz), y.times(zzz), zz]
    }
}
