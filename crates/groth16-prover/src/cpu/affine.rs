//! Many affine additions on y² = x³ + b for one field inversion.

use ff::Field;

/// A point over the field `F`. (0, 0) is on neither curve, and stands for the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Affine<F> {
    pub x: F,
    pub y: F,
}

impl<F: Field> Affine<F> {
    pub const IDENTITY: Self = Self {
        x: F::ZERO,
        y: F::ZERO,
    };

    /// No point of odd order has y = 0.
    fn is_identity(&self) -> bool {
        self.y == F::ZERO
    }
}

/// A line through two points, whose slope waits for the shared inversion.
struct Line<F> {
    index: usize,
    /// The slope's numerator, times the denominators of all earlier lines.
    rise: F,
    run: F,
}

/// Scratch space for [`Adder::add`].
#[derive(Default)]
pub(super) struct Adder<F> {
    lines: Vec<Line<F>>,
}

impl<F: Field> Adder<F> {
    /// Adds each term to its sum, at five multiplications and a squaring apiece:
    /// λ = (y₂ - y₁) / (x₂ - x₁), x₃ = λ² - x₁ - x₂, y₃ = λ (x₁ - x₃) - y₁.
    pub fn add(&mut self, sums: &mut [Affine<F>], terms: &[Affine<F>]) {
        self.lines.clear();
        let mut runs = F::ONE;
        for (index, (p, q)) in sums.iter_mut().zip(terms).enumerate() {
            let (mut rise, mut run) = (q.y, q.x);
            if q.is_identity() {
                continue;
            } else if p.is_identity() {
                *p = *q;
                continue;
            } else if p.x != q.x {
                rise -= &p.y;
                run -= &p.x;
            } else if p.y == q.y {
                let square = p.x.square();
                (rise, run) = (square.double() + square, p.y.double());
            } else {
                *p = Affine::IDENTITY;
                continue;
            }
            rise *= &runs;
            runs *= &run;
            self.lines.push(Line { index, rise, run });
        }

        let mut inverse = runs.invert().expect("no line is vertical");
        for Line {
            index,
            rise: slope,
            run,
        } in self.lines.iter_mut().rev()
        {
            *slope *= &inverse;
            inverse *= &*run;
            let p = &mut sums[*index];
            let mut x = slope.square();
            x -= &p.x;
            x -= &terms[*index].x;
            p.x -= &x;
            *slope *= &p.x;
            *slope -= &p.y;
            *p = Affine { x, y: *slope };
        }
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
            }
        };
        let pairs = || (-3..=3).flat_map(|p| (-3..=3).map(move |q| (p, q)));
        let (mut sums, terms): (Vec<_>, Vec<_>) =
            pairs().map(|(p, q)| (multiple(p), multiple(q))).unzip();
        Adder::default().add(&mut sums, &terms);
        assert_eq!(
            sums,
            pairs().map(|(p, q)| multiple(p + q)).collect::<Vec<_>>()
        );
    }
}
