//! What to conclude when a proof does not verify.
//!
//! The sums of a proof depend on the witness and the key alone, and lie on the curve, since every
//! point of the key was checked to. So sums that are off the curve, or that differ between two
//! attempts, are a device's doing. Wrong sums that come back the same point to the key.

use r1cs_synth::Shape;

use crate::pool::{Pool, Summed};
use crate::{Error, Job, Suspect};

/// How often a proof is computed before it is given up.
pub const MAX_ATTEMPTS: usize = 3;

/// The error that ends a job after these failed attempts, or `None` if another may succeed.
pub(crate) fn verdict(
    shape: &Shape,
    job: &Job<'_>,
    failed: &[Summed],
    pool: &Pool,
) -> Option<Error> {
    let withheld = |suspect| {
        let names = failed
            .iter()
            .map(|attempt| pool.name(attempt.engine).to_owned());
        Some(Error::ProofWithheld {
            devices: names.collect(),
            suspect,
        })
    };
    if failed.len() == 1
        && let Err(r1cs_synth::Error::Unsatisfied { row, .. }) = shape.check(job.witness)
    {
        return withheld(Suspect::Witness { row });
    }
    let repeats = |(index, later): (usize, &Summed)| {
        later.sums.are_on_curve()
            && failed[..index]
                .iter()
                .any(|earlier| earlier.sums == later.sums)
    };
    if failed.iter().enumerate().any(repeats) {
        return withheld(job.rows.map_or(Suspect::Key, |_| Suspect::RowsOrKey));
    }
    (failed.len() == MAX_ATTEMPTS).then(|| withheld(Suspect::Device))?
}
