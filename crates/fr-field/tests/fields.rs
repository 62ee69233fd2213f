//! Each field against blst, on random elements and on those whose limbs strain the carries.

use blst::*;
use ff::{Field, PrimeField};
use fr_field::{
    Arithmetic, BaseModulus, Factor, Fp, Fp2, Fr, Loosen, Modulus, Residue, SameBits, ScalarModulus,
};
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};

/// Reduced residues whose raw limbs are mostly empty or full, then 0, 1, -1 and random ones.
fn residues<const N: usize, M: Modulus<N>>(rng: &mut ChaCha8Rng) -> Vec<Residue<N, M>>
where
    Residue<N, M>: Field,
{
    let raw = |limbs: [u32; N]| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&limbs));
    let mut largest = M::P;
    largest[0] -= 1;
    let mut full = [u32::MAX; N];
    full[N - 1] = M::P[N - 1] - 1;
    let mut all = vec![
        raw(largest),
        raw(full),
        Field::ZERO,
        Field::ONE,
        -<Residue<N, M> as Field>::ONE,
    ];
    for _ in 0..150 {
        let mut limbs = [0; N].map(|_| {
            [0, 1, u32::MAX, u32::MAX, 1 << 31, rng.next_u32()][rng.next_u32() as usize % 6]
        });
        limbs[N - 1] = limbs[N - 1].min(M::P[N - 1] - 1);
        all.push(raw(limbs));
    }
    all.extend((0..50).map(|_| Residue::<N, M>::random(&mut *rng)));
    all
}

type Binary<T> = unsafe extern "C" fn(*mut T, *const T, *const T);

fn agrees_with_blst<T>(elements: &[T::Raw], [add, sub, mul]: [Binary<T>; 3])
where
    T: SameBits<Raw: Arithmetic + Field> + Default,
{
    let theirs = |operation: Binary<T>, a, b| {
        let mut result = T::default();
        // SAFETY: all three pointers are to live elements.
        unsafe { operation(&mut result, &T::from_raw_bits(a), &T::from_raw_bits(b)) };
        result.raw_bits()
    };
    for (i, &a) in elements.iter().enumerate() {
        assert_eq!(a.squared(), theirs(mul, a, a));
        assert_eq!(-a + a, Field::ZERO);
        assert_eq!(
            Option::from(a.invert().map(|b| a * b)),
            (!a.is_zero_vartime()).then_some(<T::Raw as Field>::ONE)
        );
        let root = a.squared().sqrt().unwrap();
        assert!(root == a || root == -a);
        assert_eq!(
            bool::from(a.sqrt().is_some()),
            a.sqrt_alt().1.squared() == a
        );
        for (j, &b) in elements.iter().enumerate() {
            assert_eq!(
                [a + b, a - b, a * b],
                [add, sub, mul].map(|operation| theirs(operation, a, b))
            );
            let (c, d) = (
                elements[(i + j) % elements.len()],
                elements[i * j % elements.len()],
            );
            assert_eq!(Arithmetic::mul_sub(a, b, c, d), theirs(sub, a * b, c * d));
        }
    }
}

fn loose_agrees_with_tight<F: Loosen + std::fmt::Debug>(elements: &[F]) {
    // Each element's two representatives: a negated zero is the modulus itself.
    let modulus = F::ZERO.loosen(true);
    let loose: Vec<_> = elements
        .iter()
        .flat_map(|&a| [(a, (-a).loosen(true)), (a, a.loosen(false) + modulus)])
        .collect();
    for (i, &(a, x)) in loose.iter().enumerate() {
        assert_eq!(
            (F::tighten(x.squared()), x.vanishes()),
            (a.squared(), a == F::ZERO)
        );
        assert_eq!(F::tighten(x.inverse()), a.inverse());
        for (j, &(b, y)) in loose.iter().enumerate() {
            assert_eq!([x + y, x - y, x * y].map(F::tighten), [a + b, a - b, a * b]);
            let ((c, z), (d, w)) = (loose[(i + j) % loose.len()], loose[i * j % loose.len()]);
            assert_eq!(F::tighten(Arithmetic::mul_sub(x, y, z, w)), a * b - c * d);
        }
    }
}

#[test]
fn fr_agrees_with_blst() {
    let elements = residues::<8, ScalarModulus>(&mut ChaCha8Rng::seed_from_u64(1));
    agrees_with_blst(&elements, [blst_fr_add, blst_fr_sub, blst_fr_mul]);
    for &a in &elements {
        elements
            .iter()
            .for_each(|&b| assert_eq!(a * Factor::from(b), a * b));
        assert_eq!(a.to_repr(), blstrs::Scalar::from(a).to_repr());
        assert_eq!(Fr::from_integer(a.to_integer()), Some(a));
        let (magnitude, negative) = a.to_signed_integer();
        assert!(magnitude[7] <= ScalarModulus::P[7] / 2);
        assert_eq!(
            Fr::from_integer(magnitude),
            Some(if negative { -a } else { a })
        );
    }
}

#[test]
fn fp_agrees_with_blst() {
    let elements = residues::<12, BaseModulus>(&mut ChaCha8Rng::seed_from_u64(2));
    agrees_with_blst(&elements, [blst_fp_add, blst_fp_sub, blst_fp_mul]);
    loose_agrees_with_tight(&elements);
}

#[test]
fn fp2_agrees_with_blst() {
    let parts = residues::<12, BaseModulus>(&mut ChaCha8Rng::seed_from_u64(3));
    let corners = parts[..5]
        .iter()
        .flat_map(|&c0| parts[..5].iter().map(move |&c1| Fp2 { c0, c1 }));
    let elements: Vec<_> = corners
        .chain(parts.windows(2).map(|c| Fp2 { c0: c[0], c1: c[1] }))
        .collect();
    agrees_with_blst(&elements, [blst_fp2_add, blst_fp2_sub, blst_fp2_mul]);
    loose_agrees_with_tight(&elements);
}

#[test]
fn a_modulus_is_not_an_element() {
    assert_eq!(Fr::from_integer(ScalarModulus::P), None);
    assert_eq!(Fp::from_integer(<BaseModulus>::P), None);
    assert_eq!(Fp::from_integer([u32::MAX; 12]), None);
}
