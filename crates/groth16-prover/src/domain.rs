//! Roots of unity and their powers.

use blstrs::Scalar;
use ff::Field;
use rayon::prelude::*;

/// The generator ω of the domain of 2^`log_size` points, as bellperson chooses it.
pub(crate) fn root_of_unity(log_size: u32) -> Scalar {
    gpu_ntt::root_of_unity(log_size).expect("a layout's domain has at most 2^32 points")
}

/// The inverse of a value that cannot be zero.
pub(crate) fn inverse(value: Scalar) -> Scalar {
    value.invert().expect("the value is not zero")
}

/// Z(x) = x^n - 1, which vanishes on the domain of n = 2^`log_size` points.
pub(crate) fn vanishing(x: Scalar, log_size: u32) -> Scalar {
    x.pow_vartime([1 << log_size]) - Scalar::ONE
}

/// Sets `out[i]` to `first * ratio^i`.
pub(crate) fn fill_geometric(out: &mut [Scalar], first: Scalar, ratio: Scalar) {
    const RUN: usize = 1 << 12;
    out.par_chunks_mut(RUN).enumerate().for_each(|(run, out)| {
        let mut power = first * ratio.pow_vartime([(run * RUN) as u64]);
        for value in out {
            *value = power;
            power *= &ratio;
        }
    });
}
