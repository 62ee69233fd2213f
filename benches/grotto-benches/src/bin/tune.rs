//! Sweeps MSM plans on the first GPU, and saves the fastest as a profile for `Msm::set_tuning`.

use anyhow::{Context, Result, bail, ensure};
use blstrs::{G1Affine, G2Affine};
use gpu_device::Device;
use gpu_msm::Tuning;
use grotto_benches::tune;

const LONGEST_G1: u32 = 27;
const LONGEST_G2: u32 = 24;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (path, from, up_to) = match &arguments[..] {
        [path] => (path, 16, LONGEST_G1),
        [path, from, up_to] => (path, from.parse()?, up_to.parse()?),
        _ => bail!("usage: tune PROFILE [LEAST_LOG_LEN GREATEST_LOG_LEN]"),
    };
    ensure!(
        from <= up_to && up_to <= LONGEST_G1,
        "the logarithms must ascend, to {LONGEST_G1} at most"
    );

    let (stream, mut tuning) = (Device::open(0)?.stream()?, Tuning::default());
    println!(
        "{}\ngroup, log length, windows, affine rounds: time",
        stream.device().info().name
    );
    // What was found before a failure is still worth saving.
    let swept = tune::<G1Affine>(&stream, "g1", from..=up_to, &mut tuning).and(tune::<G2Affine>(
        &stream,
        "g2",
        from..=up_to.min(LONGEST_G2),
        &mut tuning,
    ));
    std::fs::write(path, tuning.to_string()).with_context(|| format!("cannot write {path}"))?;
    println!("saved in {path}:\n{tuning}");
    swept
}
