//! `grotto doctor`

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use bellpepper::gadgets::{
    boolean::Boolean, multipack::pack_into_inputs, num::AllocatedNum, sha256::sha256,
};
use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::Scalar;
use gpu_device::Device;
use groth16_prover::{Backend, Prover, generate_test_key};
use r1cs_synth::{Shape, Witness};
use rand_core::OsRng;

use super::{origin_name, params::sizes_present};
use crate::{
    hardware::Hardware,
    options::Options,
    progress::Bar,
    report::{AlreadyReported, Report, complain},
};

pub fn run(options: &Options) -> Result<()> {
    let bar = Bar::new("Testing");
    let mut faults = Vec::new();
    let mut devices = Vec::new();
    match Hardware::open(options) {
        Ok(hardware) if hardware.gpus.is_empty() => {
            devices.push(examine(&hardware, &mut faults));
        }
        Ok(Hardware { gpus }) => {
            let alone = gpus.into_iter().map(|gpu| Hardware { gpus: vec![gpu] });
            devices.extend(alone.map(|hardware| examine(&hardware, &mut faults)));
        }
        Err(error) => faults.push(error.into()),
    }

    let store = options.keys().insecure_test_keys(true);
    let mut keys = Vec::new();
    for size in sizes_present(&store) {
        let report = Report::new().text("sector_size", size);
        match store.proving_key(size) {
            Ok((key, origin)) => keys.push(
                report
                    .with("key", origin_name(origin))
                    .with("params_bytes", key.bytes()),
            ),
            // Nodes keep every size's `.vk` for verifying, and only their own size's `.params`.
            Err(porep_c2::Error::MissingKey { path, .. }) if path == store.params_path(size) => {
                keys.push(report.with("key", "only the .vk"));
            }
            Err(error) => faults.push(error.into()),
        }
    }
    drop(bar);

    let messages: Vec<_> = faults.iter().map(|fault| format!("{fault:#}")).collect();
    Report::new()
        .with("version", env!("CARGO_PKG_VERSION"))
        .with("cpu_threads", thread::available_parallelism()?.get())
        .with("ram_limit_bytes", options.ram_limit)
        .with("vram_limit_bytes", options.vram_limit)
        .with("driver", driver_version())
        .list("devices", devices)
        .text("key_directory", store.directory().display())
        .list("keys", keys)
        .with("healthy", faults.is_empty())
        .with("faults", options.json.then_some(messages))
        .print(options)?;
    faults.iter().for_each(complain);
    ensure!(faults.is_empty(), AlreadyReported);
    Ok(())
}

/// The first line of what NVIDIA's kernel module says of itself, where it is visible.
fn driver_version() -> Option<String> {
    let text = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    Some(text.lines().next()?.to_owned())
}

/// Describes and tests the CPU or one GPU.
fn examine(hardware: &Hardware, faults: &mut Vec<anyhow::Error>) -> Report {
    let mut report = Report::new().text("device", hardware);
    if let Some(gpu) = hardware.gpus.first() {
        report = describe(gpu, report);
    }
    match self_test(&hardware.backend()) {
        Ok(time) => report
            .with("self_test_passed", true)
            .seconds("self_test", time),
        Err(error) => {
            faults.push(error.context(format!("the self-test failed on {hardware}")));
            report.with("self_test_passed", false)
        }
    }
}

fn describe(gpu: &Device, report: Report) -> Report {
    let info = gpu.info();
    let (major, minor) = info.compute_capability;
    report
        .with("compute_capability", format!("{major}.{minor}"))
        .with("multiprocessors", info.multiprocessors)
        .with("vram_total_bytes", info.total_bytes)
        .with("vram_free_bytes", gpu.free_bytes().ok())
        .with("vram_budget_bytes", gpu.available_bytes().ok())
}

/// Makes a key on `backend`, loads it, and proves two witnesses; the CPU verifies the proofs.
fn self_test(backend: &Backend) -> Result<Duration> {
    let start = Instant::now();
    let directory = tempfile::tempdir()?;
    let shape = Arc::new(Shape::of(SelfTest(0))?);
    let path = directory.path().join("self-test.params");
    let key = generate_test_key(backend, &shape, &mut OsRng, path, |_| ())?;
    let witnesses = [Witness::of(SelfTest(3))?, Witness::of(SelfTest(5))?];
    let prover = Prover::new(backend, key, shape, |_| ())?;
    prover.prove(&witnesses, |_| ()).into_proofs()?;
    Ok(start.elapsed())
}

/// The SHA-256 of a repeated square. Like a sector's, its witness has both bits and wide values.
struct SelfTest(u64);

impl Circuit<Scalar> for SelfTest {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let mut power = AllocatedNum::alloc(cs.namespace(|| "base"), || Ok(self.0.into()))?;
        for i in 0..1000 {
            power = power.square(cs.namespace(|| format!("square {i}")))?;
        }
        let mut bits = power.to_bits_le(cs.namespace(|| "bits"))?;
        bits.push(Boolean::Constant(false));
        let digest = sha256(cs.namespace(|| "hash"), &bits)?;
        pack_into_inputs(cs.namespace(|| "digest"), &digest)
    }
}
