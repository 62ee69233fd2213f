//! `gpu-msm` against sppark.

use anyhow::{Result, ensure};
use blstrs::Scalar;
use gpu_device::{Device, Stream};
use gpu_msm::{FixedBase, Msm, Point, Points, SameBits};

use crate::measure::{Timing, print_row, uniform_scalars};
use crate::shim::{SpparkMsm, SpparkPoint};

/// Prints two rows a size: with bases and scalars on the device, and with both in pageable memory.
pub fn compare<P: Point + SpparkPoint>(device: &Device, log_sizes: &[u32]) -> Result<()> {
    let stream = device.stream()?;
    let bases = distinct_bases::<P>(&stream, &uniform_scalars(log_sizes, 1))?;
    let scalars = uniform_scalars(log_sizes, 2);
    let group = if P::IN_G2 { "G2" } else { "G1" };

    for &log_size in log_sizes {
        let (bases, scalars) = (&bases[..1 << log_size], &scalars[..1 << log_size]);
        let ours = {
            let mut msm = Msm::new(&stream);
            let resident_bases = Points::upload(&stream, bases)?;
            let resident_scalars = stream.buffer_from(Scalar::as_raw(scalars))?;
            [
                Timing::of(|| Ok(msm.run(&resident_bases, &resident_scalars)?))?,
                Timing::of(|| Ok(msm.run(bases, scalars)?))?,
            ]
        };
        let mut sppark = SpparkMsm::new(bases, scalars)?;
        for ((ours, our_sums), resident) in ours.into_iter().zip([true, false]) {
            let case = format!(
                "{group}, {}",
                if resident {
                    "resident"
                } else {
                    "from the host"
                }
            );
            let (peer, peer_sums) = Timing::of(|| sppark.run(resident))?;
            let agree = our_sums
                .iter()
                .chain(&peer_sums)
                .all(|sum| *sum == peer_sums[0]);
            ensure!(agree, "the sums differ: {case}, 2^{log_size}");
            print_row(&case, log_size, ours, peer);
        }
    }
    Ok(())
}

fn distinct_bases<P: Point>(stream: &Stream, logarithms: &[Scalar]) -> Result<Vec<P>> {
    let mut generator = FixedBase::new(stream, P::generator(), logarithms.len())?;
    Ok(generator.multiples_of(logarithms)?.download(stream)?)
}
