//! Many affine additions on y² = x³ + b for one field inversion.

use ff::Field;

/// The additions that should share an inversion: enough to hide it, few enough for the L2 cache.
pub(super) const BATCH: usize = 1 << 10;

/// A point over the field `F`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Affine<F> {
    pub x: F,
    pub y: F,
    /// A flag, because blstrs compares field elements in constant time, which is slow.
    pub infinite: bool,
}

impl<F: Field> Affine<F> {
    pub const IDENTITY: Self = Self {
        x: F::ZERO,
        y: F::ZERO,
        infinite: true,
    };

    pub fn finite(x: F, y: F) -> Self {
        Self {
            x,
            y,
            infinite: false,
        }
    }
}

/// Adds each term to its sum, at six multiplications apiece:
/// λ = (y₂ - y₁) / (x₂ - x₁), x₃ = λ² - x₁ - x₂, y₃ = λ (x₁ - x₃) - y₁.
///
/// The terms are used up as scratch space to spare copies of field elements.
pub(super) fn add_all<F: Field>(sums: &mut [Affine<F>], terms: &mut [Affine<F>]) {
    // A term becomes (x₂ - x₁, y₂ - y₁), the second times all earlier denominators.
    let mut lines = Vec::with_capacity(terms.len());
    let mut denominators = F::ONE;
    for (p, q) in sums.iter_mut().zip(terms) {
        let tangent = p.x == q.x;
        if q.infinite {
            continue;
        } else if p.infinite {
            *p = *q;
            continue;
        } else if !tangent {
            q.x -= &p.x;
            q.y -= &p.y;
        } else if p.y == q.y {
            let square = p.x.square();
            (q.x, q.y) = (p.y.double(), square.double() + square);
        } else {
            *p = Affine::IDENTITY;
            continue;
        }
        q.y *= &denominators;
        denominators *= &q.x;
        lines.push((p, q, tangent));
    }

    let mut inverse = denominators.invert().expect("no line is vertical");
    for (_, q, _) in lines.iter_mut().rev() {
        q.y *= &inverse;
        inverse *= &q.x;
    }

    for (
        p,
        Affine {
            x: run, y: slope, ..
        },
        tangent,
    ) in lines
    {
        let mut x = *slope;
        x *= &*slope;
        x -= &p.x;
        x -= &p.x;
        if !tangent {
            x -= &*run;
        }
        p.x -= &x;
        *slope *= &p.x;
        *slope -= &p.y;
        (p.x, p.y) = (x, *slope);
    }
}

#[cfg(test)]
mod tests {
    use blstrs::{G1Affine, G1Projective, Scalar};
    use group::{Curve, Group};

    use super::*;

    #[test]
    fn equal_opposite_and_infinite_points_add_exactly() {
        let multiple = |k: i64| {
            let point = G1Projective::generator() * Scalar::from(k.unsigned_abs());
            let point: G1Affine = if k < 0 { -point } else { point }.to_affine();
            Affine {
                x: point.x(),
                y: point.y(),
                infinite: k == 0,
            }
        };
        let pairs = || (-3..=3).flat_map(|p| (-3..=3).map(move |q| (p, q)));
        let (mut sums, mut terms): (Vec<_>, Vec<_>) =
            pairs().map(|(p, q)| (multiple(p), multiple(q))).unzip();
        add_all(&mut sums, &mut terms);
        assert_eq!(
            sums,
            pairs().map(|(p, q)| multiple(p + q)).collect::<Vec<_>>()
        );
    }
}
