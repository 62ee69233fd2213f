//! Finding the fastest MSM plans for the card at hand.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result};
use gpu_device::Stream;
use gpu_msm::{Msm, Plan, Point, Tuning};

use crate::{Distribution, MsmInputs, Timing};

const BUDGET: Duration = Duration::from_millis(60);
const HALVINGS: RangeInclusive<u32> = 0..=Plan::MAX_HALVINGS;

/// A count of windows, and rounds of batched affine additions.
type Choice = (u32, u32);

/// Sets the fastest plan near the cost model's for each length, and prints every trial.
///
/// It tries each number of rounds with the model's windows, then nearby windows with the best
/// number, then each number again with the best windows. A plan that fails is passed over.
pub fn tune<P: Point>(
    stream: &Stream,
    group: &str,
    log_lens: RangeInclusive<u32>,
    tuning: &mut Tuning,
) -> Result<()> {
    let lens: Vec<usize> = log_lens.map(|log_len| 1 << log_len).collect();
    let distributions = [Distribution::Bits, Distribution::Uniform];
    let inputs = MsmInputs::<P>::new(stream, &lens, &distributions)?;
    let (mut msm, memory) = (Msm::new(stream), stream.device().available_bytes()?);

    for len in lens {
        let [bits, uniform] = distributions.map(|distribution| inputs.operand(distribution, len));
        let mut time = |choice: Choice| {
            msm.set_plan(Some(plan(choice)?));
            // Bits are quick, and make the sum allocate as much as any scalars do.
            inputs.run(&mut msm, &bits)?;
            Timing::of(BUDGET, || inputs.run(&mut msm, &uniform))
        };
        let mut tried = BTreeMap::new();
        let mut fastest_with = |choices: &mut dyn Iterator<Item = Choice>| {
            for choice @ (windows, rounds) in choices {
                tried.entry(choice).or_insert_with(|| {
                    let case = format!("{group} {} {windows} {rounds}", len.ilog2());
                    time(choice)
                        .inspect(|timing| println!("{case}: {:.2} ms", timing.milliseconds()))
                        .inspect_err(|error| println!("{case}: FAILED: {error:#}"))
                        .ok()
                });
            }
            let timed = tried
                .iter()
                .filter_map(|(&choice, timing)| Some(((*timing)?.median, choice)));
            timed
                .min()
                .map(|(_, choice)| choice)
                .context("every plan failed")
        };

        let model = Plan::fastest::<P>(stream.device(), len, len, memory).windows() as u32;
        // With many windows, neighbouring counts hardly differ.
        let nearby = (model - model / 8..=model + model / 8)
            .filter(|&count| Plan::with_windows(count).is_some());
        let (_, rounds) = fastest_with(&mut HALVINGS.map(|rounds| (model, rounds)))?;
        let (windows, _) = fastest_with(&mut nearby.map(|windows| (windows, rounds)))?;
        let best = fastest_with(&mut HALVINGS.map(|rounds| (windows, rounds)))?;
        tuning.set::<P>(len.ilog2(), plan(best)?);
    }
    Ok(())
}

fn plan((windows, rounds): Choice) -> Result<Plan> {
    let plan = Plan::with_windows(windows).context("no plan has so many windows")?;
    Ok(plan.with_halvings(rounds))
}

#[cfg(test)]
mod tests {
    use blstrs::G1Affine;
    use gpu_device::Device;

    use super::*;

    #[test]
    fn a_sweep_gives_a_profile_that_loads() -> Result<()> {
        let mut tuning = Tuning::default();
        let stream = Device::emulated(1 << 28).stream()?;
        tune::<G1Affine>(&stream, "g1", 3..=3, &mut tuning)?;
        let text = tuning.to_string();
        assert!(text.starts_with("g1 3 ") && text.lines().count() == 1);
        assert_eq!(text.parse::<Tuning>()?.to_string(), text);
        Ok(())
    }
}
