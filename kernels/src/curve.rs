//! Points of `y^2 = x^3 + b`, over `Fp` for G1 and `Fp2` for G2.
//!
//! The formulas are the XYZZ ones for `a = 0` of the Explicit-Formulas Database (madd-2008-s,
//! add-2008-s, dbl-2008-s-1), completed with branches for the identity and for equal and opposite
//! points. Both curves have odd order, so no point on them has `y = 0`.

use bytemuck::{Pod, Zeroable};
use fr_field::{Arithmetic, Fp, Fp2};

mod sealed {
    pub trait Sealed {}
    impl Sealed for fr_field::Fp {}
    impl Sealed for fr_field::Fp2 {}
}

/// The field of a group's coordinates.
pub trait Coordinate: Arithmetic + Send + Sync + core::fmt::Debug + sealed::Sealed {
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
/// `ZZ = 0` is the identity, so zeroed memory holds identities.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Xyzz<F>(pub [F; 4]);

impl<F: Coordinate> Xyzz<F> {
    /// The point at infinity.
    pub const IDENTITY: Self = Self([F::ZERO; 4]);

    /// Whether this is the point at infinity.
    #[inline(always)]
    pub fn is_identity(self) -> bool {
        self.0[2] == F::ZERO
    }

    /// `self + other`, or `self - other`: eight multiplications, two of which share a reduction,
    /// and two squarings. An MSM spends nearly all its time here, so everything is inlined.
    #[inline(always)]
    pub fn plus_affine(self, [x2, y2]: Affine<F>, subtract: bool) -> Self {
        if y2 == F::ZERO {
            return self;
        }
        let y2 = if subtract { -y2 } else { y2 };
        if self.is_identity() {
            return Self([x2, y2, F::ONE, F::ONE]);
        }
        let [x1, y1, zz, zzz] = self.0;
        let p = x2 * zz - x1;
        let r = y2 * zzz - y1;
        if p == F::ZERO {
            return if r == F::ZERO {
                self.doubled()
            } else {
                Self::IDENTITY
            };
        }
        let pp = p.squared();
        let zz = zz * pp;
        let q = x1 * pp;
        let ppp = p * pp;
        let zzz = zzz * ppp;
        let x3 = r.squared() - ppp - q.doubled();
        Self([x3, F::mul_sub(r, q - x3, y1, ppp), zz, zzz])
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
        if p == F::ZERO {
            return if r == F::ZERO {
                self.doubled()
            } else {
                Self::IDENTITY
            };
        }
        let pp = p.times(p);
        let (ppp, q) = (p.times(pp), u.times(pp));
        let x3 = r.times(r) - ppp - q.doubled();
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
        let [x, y, zz, zzz] = self.0;
        [x.times(zz), y.times(zzz), zz]
    }
}
