//! Proves knowledge of a SHA-256 preimage on the CPU, with a test key.
//!
//! `cargo run --release -p groth16-prover --example sha256_preimage [BYTES]`

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use bellpepper::gadgets::{multipack, sha256::sha256};
use bellpepper_core::boolean::{AllocatedBit, Boolean};
use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::Scalar;
use groth16_prover::{Backend, Proof, Prover, generate_test_key};
use r1cs_synth::{Shape, Witness};
use rand_core::OsRng;

/// "I know bytes with this public digest."
struct Preimage<'a>(&'a [u8]);

impl Circuit<Scalar> for Preimage<'_> {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let mut bits = Vec::new();
        for (index, bit) in multipack::bytes_to_bits(self.0).into_iter().enumerate() {
            let bit = AllocatedBit::alloc(cs.namespace(|| format!("bit {index}")), Some(bit))?;
            bits.push(Boolean::from(bit));
        }
        let digest = sha256(cs.namespace(|| "hash"), &bits)?;
        multipack::pack_into_inputs(cs.namespace(|| "digest"), &digest)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let length = std::env::args()
        .nth(1)
        .map_or(Ok(32), |bytes| bytes.parse())?;
    let secret: Vec<u8> = (0..=u8::MAX).cycle().take(length).collect();

    // Once per circuit.
    let shape = Arc::new(Shape::of(Preimage(&secret))?);
    println!("{} constraints", shape.constraints());
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("preimage.params");
    let start = Instant::now();
    let key = generate_test_key(&Backend::Cpu, &shape, &mut OsRng, path, |_| ())?;
    println!(
        "key of {} bytes made in {:.2?}",
        key.bytes(),
        start.elapsed()
    );
    let start = Instant::now();
    let prover = Prover::new(&Backend::Cpu, key, shape, |_| ())?;
    println!("key loaded in {:.2?}", start.elapsed());

    // Once per proof.
    let witnesses = [Witness::of(Preimage(&secret))?];
    let proved = prover.prove(&witnesses, |_| ());
    for (stage, time) in proved.timings.iter() {
        println!("{:>14} {time:.2?}", stage.name());
    }
    let bytes = proved.into_proofs()?[0].to_bytes();

    // What the verifier does.
    let digest = &witnesses[0].inputs()[1..];
    prover
        .verifying_key()
        .verify(&Proof::from_bytes(&bytes)?, digest)?;
    println!("the {}-byte proof verifies", bytes.len());
    Ok(())
}
