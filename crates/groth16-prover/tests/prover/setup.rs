//! Keys from bellperson's generator, and provers that load them.

use std::io::Write;
use std::sync::Arc;

use bellperson::groth16::{self, Parameters};
use blstrs::Bls12;
use gpu_device::Device;
use groth16_prover::{Backend, KeyFile, Prover, Result};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tempfile::NamedTempFile;

use crate::circuits::Sample;

pub fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A second emulated device, or a second logical device on the same GPU.
pub fn twin(device: &Device) -> Device {
    match device.info().ordinal {
        Some(ordinal) => Device::open(ordinal).unwrap(),
        None => Device::emulated(device.info().total_bytes),
    }
}

pub fn bellperson_key(circuit: Sample) -> Parameters<Bls12> {
    groth16::generate_random_parameters(circuit, &mut seeded(99)).unwrap()
}

pub fn key_bytes(key: &Parameters<Bls12>) -> Vec<u8> {
    let mut bytes = Vec::new();
    key.write(&mut bytes).unwrap();
    bytes
}

pub fn proof_bytes(proof: &groth16::Proof<Bls12>) -> Vec<u8> {
    let mut bytes = Vec::new();
    proof.write(&mut bytes).unwrap();
    bytes
}

pub fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

pub fn load(backend: &Backend, file: &NamedTempFile, circuit: Sample) -> Result<Prover> {
    Prover::new(
        backend,
        KeyFile::open(file)?,
        Arc::new(circuit.shape()),
        |_| (),
    )
}

/// A prover with bellperson's key for `circuit`.
pub fn prover(backend: &Backend, circuit: Sample) -> Prover {
    load(
        backend,
        &file_of(&key_bytes(&bellperson_key(circuit))),
        circuit,
    )
    .unwrap()
}
