//! Two plain bellpepper circuits that nearly fill a domain.

use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use bellpepper::gadgets::{multipack, sha256::sha256};
use bellpepper_core::boolean::{AllocatedBit, Boolean};
use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::Scalar;
use ff::Field;
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};

/// A little more than the constraints of one SHA-256 block and its 512 bits.
const ROWS_PER_BLOCK: usize = 26_880;

/// What a circuit computes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// The preimage of a SHA-256 digest: the witness is bits.
    Sha256,
    /// A Feistel network of cubes, like MiMC: the witness is full-width.
    Dense,
}

/// A circuit with its witness. As text it is `sha256:20` or `dense:20`.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// What it computes.
    pub kind: Kind,
    /// The logarithm of its domain's size: at least 15 for SHA-256, and 3 otherwise.
    pub log_size: u32,
}

impl FromStr for Sample {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (kind, log_size) = text.split_once(':').context("expected KIND:LOG_SIZE")?;
        let (kind, least) = match kind {
            "sha256" => (Kind::Sha256, 15),
            "dense" => (Kind::Dense, 3),
            _ => bail!("the kinds are sha256 and dense"),
        };
        let log_size = log_size.parse()?;
        ensure!(
            (least..=27).contains(&log_size),
            "the logarithm must be from {least} to 27"
        );
        Ok(Self { kind, log_size })
    }
}

impl Circuit<Scalar> for Sample {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let (rows, rng) = (1 << self.log_size, ChaCha8Rng::seed_from_u64(4));
        match self.kind {
            Kind::Sha256 => preimage(cs, rows / ROWS_PER_BLOCK, rng),
            Kind::Dense => feistel(cs, rows / 2 - 2, rng),
        }
    }
}

fn preimage<CS: ConstraintSystem<Scalar>>(
    cs: &mut CS,
    blocks: usize,
    mut rng: ChaCha8Rng,
) -> Result<(), SynthesisError> {
    // The padding takes 9 bytes of the last block.
    let bits = (0..512 * blocks - 72).map(|index| {
        let value = Some(rng.next_u32() & 1 == 1);
        AllocatedBit::alloc(cs.namespace(|| format!("bit {index}")), value).map(Boolean::from)
    });
    let bits = bits.collect::<Result<Vec<_>, _>>()?;
    let digest = sha256(cs.namespace(|| "hash"), &bits)?;
    multipack::pack_into_inputs(cs.namespace(|| "digest"), &digest)
}

/// Each round takes (x, y) to (y + (x + k)³, x), in two constraints. The last x is public.
fn feistel<CS: ConstraintSystem<Scalar>>(
    cs: &mut CS,
    rounds: usize,
    mut rng: ChaCha8Rng,
) -> Result<(), SynthesisError> {
    let constants: Vec<_> = (0..322).map(|_| Scalar::random(&mut rng)).collect();
    let (mut x_value, mut y_value) = (Scalar::random(&mut rng), Scalar::random(&mut rng));
    let (mut x, mut y) = (
        cs.alloc(|| "x", || Ok(x_value))?,
        cs.alloc(|| "y", || Ok(y_value))?,
    );

    for (round, &k) in (0..rounds).zip(constants.iter().cycle()) {
        let cs = &mut cs.namespace(|| format!("round {round}"));
        let square_value = (x_value + k).square();
        let next_value = y_value + square_value * (x_value + k);
        let square = cs.alloc(|| "square", || Ok(square_value))?;
        let next = if round + 1 == rounds {
            cs.alloc_input(|| "next", || Ok(next_value))?
        } else {
            cs.alloc(|| "next", || Ok(next_value))?
        };
        let keyed = (k, CS::one());
        cs.enforce(
            || "squaring",
            |a| a + x + keyed,
            |b| b + x + keyed,
            |c| c + square,
        );
        cs.enforce(
            || "cubing",
            |a| a + square,
            |b| b + x + keyed,
            |c| c + next - y,
        );
        (x, y, x_value, y_value) = (next, x, next_value, x_value);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use r1cs_synth::{Shape, Witness};

    use super::*;

    #[test]
    fn both_circuits_hold_and_nearly_fill_their_domain() {
        for kind in [Kind::Sha256, Kind::Dense] {
            let circuit = Sample { kind, log_size: 20 };
            let shape = Shape::of(circuit).unwrap();
            shape.check(&Witness::of(circuit).unwrap()).unwrap();
            let rows = shape.constraints() + shape.inputs();
            assert!(
                (1_000_000..=1 << 20).contains(&rows),
                "{kind:?} has {rows} rows"
            );
        }
    }
}
