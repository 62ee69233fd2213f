//! `gpu-ntt` against sppark.

use anyhow::{Result, ensure};
use blstrs::Scalar;
use ff::PrimeField;
use gpu_device::Device;
use gpu_ntt::{BitReversed, Natural, Ntt, SameBits, Transform};

use crate::measure::{Timing, print_header, print_row, uniform_scalars};
use crate::shim::SpparkVector;

/// Prints two rows a size: the two forward transforms that need no permutation.
pub fn compare(device: &Device, log_sizes: &[u32]) -> Result<()> {
    let stream = device.stream()?;
    let values = uniform_scalars(log_sizes, 3);
    print_header("NTT", "sppark");

    for &log_size in log_sizes {
        let values = &values[..1 << log_size];
        let mut ntt = Ntt::new(&stream);
        let mut buffer = stream.buffer_from(Scalar::as_raw(values))?;
        let vector = buffer.view_mut();
        let mut sppark = SpparkVector::new(values)?;
        let mut transform = |coset: bool, times: u32| -> Result<()> {
            for _ in 0..times {
                if coset {
                    let shifted = Transform::forward().on_coset(Scalar::MULTIPLICATIVE_GENERATOR);
                    let Natural(_) = ntt.run(shifted, BitReversed(vector))?;
                } else {
                    let BitReversed(_) = ntt.run(Transform::forward(), Natural(vector))?;
                }
            }
            Ok(stream.synchronize()?)
        };

        // Both sides transform their vector in place, so they stay equal if they run equally often.
        let cases = [
            (false, "Natural to bit-reversed"),
            (true, "Coset, bit-reversed to natural"),
        ];
        for (coset, case) in cases {
            transform(coset, 1)?;
            sppark.transform(coset, 1)?;
            let agree = stream.to_vec(*vector)? == Scalar::as_raw(&sppark.to_vec()?);
            ensure!(agree, "the transforms differ: {case}, 2^{log_size}");
        }
        // Short transforms are queued many at a time, so that waiting for the stream does not count.
        let times = ((1 << 24) >> log_size).clamp(1, 64);
        for (coset, case) in cases {
            let (mut ours, _) = Timing::of(|| transform(coset, times))?;
            let (mut peer, _) = Timing::of(|| sppark.transform(coset, times))?;
            ours.median /= times;
            peer.median /= times;
            print_row(case, log_size, ours, peer);
        }
    }
    Ok(())
}
