//! `grotto demo`

use std::time::Instant;

use anyhow::Result;
use porep_c2::{C1, KeyStore, SectorSize, verify};
use porep_circuit::Sample;

use crate::{
    hardware::Hardware, interrupt::scratch_directory, options::Options, progress::Bar,
    report::Report,
};

pub fn run(options: &Options) -> Result<()> {
    let size = SectorSize::KiB2;
    let hardware = match Hardware::open(options) {
        Err(why) if options.device.is_none() => {
            eprintln!("Using the CPU, which is slow ({why}).");
            Hardware::CPU
        }
        opened => opened?,
    };
    let backend = hardware.backend();

    let bar = Bar::new("Building the circuit");
    let scratch = scratch_directory()?;
    let keys = KeyStore::new(scratch.path()).insecure_test_keys(true);
    let start = Instant::now();
    let new_key = keys.new_test_key(size)?;
    new_key.generate(&backend, |bytes| bar.bytes("Making a test key", bytes))?;
    let generation = start.elapsed();

    let prover = options.prover(&backend, &keys);
    let start = Instant::now();
    prover.load(size, |event| bar.event(event))?;
    let load = start.elapsed();

    let json = Sample::new(size, 0).generate().to_json();
    let start = Instant::now();
    let proof = prover.prove(C1::from_json(&json)?, |event| bar.event(event))?;
    let sector = start.elapsed();
    verify(&keys.verifying_key(size)?.0, &proof.statement, &proof.bytes)?;
    drop(bar);

    Report::new()
        .text("device", hardware)
        .text("proof_type", proof.statement.proof_type)
        .seconds("key_generation", generation)
        .seconds("key_load", load)
        .seconds("sector", sector)
        .with("proof", hex::encode(proof.bytes))
        .with("verified", true)
        .print(options)
}
