//! One circuit, written on bellpepper's gadgets and on this crate's: it knows the preimages of many
//! SHA-256 digests. Both give the same shape and witness; the times differ.
//!
//! `cargo run --release -p r1cs-synth --example hashes -- [NUMBER OF HASHES]`

use std::time::Instant;

use bellpepper::gadgets::{multipack::pack_bits, sha256::sha256, uint32::UInt32};
use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::Scalar;
use r1cs_synth::gadgets::{self, Word};
use r1cs_synth::{Builder, Error, Shape, ShapeBuilder, Witness, WitnessBuilder};

#[derive(Clone, Copy)]
struct Preimages<'a>(&'a [[u32; 8]]);

impl Circuit<Scalar> for Preimages<'_> {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        for (i, preimage) in self.0.iter().enumerate() {
            let mut cs = cs.namespace(|| format!("preimage {i}"));
            let mut bits = Vec::new();
            for (j, &word) in preimage.iter().enumerate() {
                let word = UInt32::alloc(cs.namespace(|| format!("word {j}")), Some(word))?;
                bits.extend(word.into_bits_be());
            }
            let mut digest = sha256(cs.namespace(|| "hash"), &bits)?;
            digest.chunks_mut(8).for_each(<[_]>::reverse);
            pack_bits(cs.namespace(|| "pack"), &digest)?.inputize(cs.namespace(|| "input"))?;
        }
        Ok(())
    }
}

impl Preimages<'_> {
    fn build<B: Builder>(self, mut cs: B) -> Result<B, Error> {
        cs.repeat(self.0, |cs, preimage| {
            let words = preimage.map(|word| Word::alloc(cs, word));
            let digest = gadgets::sha256::hash(cs, words);
            gadgets::sha256::number_of(cs, &digest).publish(cs);
            Ok(())
        })?;
        Ok(cs)
    }
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("{what:<28}{:>12.3?}", start.elapsed());
    result
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count: u32 = std::env::args()
        .nth(1)
        .map_or(Ok(40), |count| count.parse())?;
    let preimages: Vec<_> = (0..count)
        .map(|i| [i.wrapping_mul(0x9e37_79b9); 8])
        .collect();
    let circuit = Preimages(&preimages);

    let shape = timed("shape, from bellpepper", || Shape::of(circuit))?;
    let witness = timed("witness, from bellpepper", || Witness::of(circuit))?;
    let fast_shape = timed("shape, from gadgets", || {
        circuit.build(ShapeBuilder::new())?.finish()
    })?;
    let fast_witness = timed("witness, from gadgets", || {
        circuit.build(WitnessBuilder::new())?.finish()
    })?;

    timed("check", || shape.check(&witness))?;
    assert_eq!(fast_shape.digest(), shape.digest());
    assert_eq!(fast_witness.digest(), witness.digest());
    println!(
        "both ways give the same {} constraints and values",
        shape.constraints()
    );
    Ok(())
}
