//! Checks that a blstrs point is on its curve, with this crate's arithmetic.

use fr_field::{Arithmetic, Fp, SameBits};

fn main() {
    let point = blstrs::G1Affine::from(blstrs::G1Projective::hash_to_curve(
        b"grotto", b"example", b"",
    ));
    let [x, y] = point.raw_bits();
    println!("x = {:08x?}", x.to_integer());
    println!(
        "y^2 = x^3 + 4: {}",
        y.squared() == x.squared() * x + Fp::small(4)
    );
}
