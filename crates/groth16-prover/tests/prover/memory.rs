//! Less memory means another plan, and the same proofs.

use std::sync::Arc;

use blstrs::Scalar;
use gpu_device::Device;
use groth16_prover::{
    Backend, Blinding, Error, Job, KeyFile, Limits, MemoryPlan, Proof, Proved, Prover, RamLimit,
    RamSource, Result, generate_test_key,
};
use r1cs_synth::{Shape, Witness};
use tempfile::TempDir;

use crate::circuits::Sample;
use crate::setup::seeded;

/// A circuit with a key and some witnesses.
pub struct Case {
    folder: TempDir,
    pub shape: Arc<Shape>,
    pub witnesses: Vec<Witness>,
}

impl Case {
    pub fn new(circuit: Sample, witnesses: u64) -> Self {
        let (folder, shape) = (TempDir::new().unwrap(), Arc::new(circuit.shape()));
        generate_test_key(
            &Backend::Cpu,
            &shape,
            &mut seeded(1),
            folder.path().join("key"),
            |_| (),
        )
        .unwrap();
        Self {
            folder,
            shape,
            witnesses: (0..witnesses)
                .map(|seed| circuit.with_values(seed).witness())
                .collect(),
        }
    }

    pub fn load(&self, backend: &Backend, limits: Limits) -> Result<Prover> {
        Prover::with_limits(
            backend,
            KeyFile::open(self.folder.path().join("key"))?,
            Arc::clone(&self.shape),
            limits,
            |_| (),
        )
    }

    pub fn on(&self, devices: &[&Device], limits: Limits) -> Prover {
        let devices = devices.iter().copied().cloned().collect();
        self.load(&Backend::Gpu(devices), limits).unwrap()
    }

    /// Every witness has a valid proof.
    pub fn check(&self, prover: &Prover, proved: Proved) {
        let proofs = proved.into_proofs().unwrap();
        assert_eq!(proofs.len(), self.witnesses.len());
        for (proof, witness) in proofs.iter().zip(&self.witnesses) {
            prover
                .verifying_key()
                .verify(proof, &witness.inputs()[1..])
                .unwrap();
        }
    }

    /// The proofs with a fixed blinding.
    pub fn prove(&self, prover: &Prover) -> Vec<Proof> {
        let blinding = Blinding {
            r: Scalar::from(2),
            s: Scalar::from(3),
        };
        let jobs: Vec<_> = self
            .witnesses
            .iter()
            .map(|witness| (Job::from(witness), blinding))
            .collect();
        let proved = prover.prove_with_blinding(&jobs, |_| ());
        // A retry would hide a race.
        assert!(proved.faults.is_empty(), "{:?}", proved.faults);
        proved.into_proofs().unwrap()
    }

    fn plan(&self, device: &Device, limits: Limits) -> Result<MemoryPlan> {
        Ok(MemoryPlan::for_devices(std::slice::from_ref(device), &self.shape, limits)?.remove(0))
    }

    /// Sets the least limit that the device's refusal asks for, and returns it.
    pub fn limit_to_the_floor(&self, device: &Device, limits: Limits) -> usize {
        device.set_vram_limit(device.driver_bytes() + 1000);
        let Err(Error::Gpu(gpu_device::Error::OutOfMemory { needed, available })) =
            self.load(&Backend::Gpu(vec![device.clone()]), limits)
        else {
            panic!("1000 bytes were not refused");
        };
        assert_eq!(
            (available, device.usage().launches),
            (device.driver_bytes() + 1000, 0)
        );
        device.set_vram_limit(needed - 1);
        assert!(self.plan(device, limits).is_err());
        device.set_vram_limit(needed);
        needed
    }
}

pub fn any_budget_from_the_floor_up_gives_the_same_proofs(device: &Device) {
    let (case, backend) = (
        Case::new(Sample::boolean(3000), 3),
        Backend::Gpu(vec![device.clone()]),
    );
    let expected = case.prove(&case.load(&Backend::Cpu, Limits::default()).unwrap());
    let floor = case.limit_to_the_floor(device, Limits::default());

    // The first limits, going up, at which the key is placed in each of these ways.
    type Wanted = fn([usize; 3]) -> bool;
    let ways: [(usize, Wanted); 4] = [
        (usize::MAX, |[resident, pinned, reread]| {
            resident + reread == 0 && pinned > 0
        }),
        (600_000, |[_, pinned, reread]| pinned > 0 && reread > 0),
        (800_000, |[resident, pinned, reread]| {
            resident > 100_000 && pinned > 0 && reread > 0
        }),
        (usize::MAX, |[_, pinned, reread]| pinned + reread == 0),
    ];
    for (pinned_bytes, wanted) in ways {
        let limits = Limits {
            pinned_bytes,
            ..Limits::default()
        };
        let limit = (floor..floor + (64 << 20)).step_by(50_000).find(|&limit| {
            device.set_vram_limit(limit);
            wanted(case.plan(device, limits).unwrap().key_bytes())
        });
        assert!(limit.is_some(), "no limit gives that placement");
        let prover = case.load(&backend, limits).unwrap();
        assert!(device.usage().pinned_bytes <= pinned_bytes.saturating_add(5 * 4096));
        assert_eq!(case.prove(&prover), expected);
    }
    let refusal = case.load(
        &backend,
        Limits {
            pinned_bytes: 100,
            ..Limits::default()
        },
    );
    assert!(matches!(
        refusal,
        Err(Error::HostMemory { available: 100, .. })
    ));
}

pub fn a_quotient_with_no_room_for_two_vectors_is_parked(device: &Device) {
    // A vector must be larger than the least that a sum needs, which grows with the device.
    let gates = 70_000 * device.info().multiprocessors.min(4);
    let case = Case::new(Sample::boolean(gates), 1);
    let limits = Limits {
        wide_values: Some(case.witnesses[0].wide_values().len()),
        ..Limits::default()
    };
    case.limit_to_the_floor(device, limits);
    assert!(case.plan(device, limits).unwrap().parked_bytes > 0);
    let proofs = case.prove(
        &case
            .load(&Backend::Gpu(vec![device.clone()]), limits)
            .unwrap(),
    );
    assert_eq!(
        proofs,
        case.prove(&case.load(&Backend::Cpu, limits).unwrap())
    );
}

pub fn nothing_is_allocated_or_pinned_after_loading(device: &Device) {
    let loaded = [Sample::boolean(200), Sample::dense(5, 1)].map(|circuit| {
        let case = Case::new(circuit, 1);
        (case.on(&[device], Limits::default()), case)
    });
    let held = || {
        let usage = device.usage();
        (usage.buffer_bytes, usage.pinned_bytes, usage.allocations)
    };
    let ready = held();
    for (prover, case) in loaded.iter().cycle().take(4) {
        case.prove(prover);
        assert_eq!(held(), ready);
    }
    drop(loaded);
    assert_eq!(held(), (0, 0, ready.2));
}

pub fn a_witness_larger_than_planned_fails_alone(device: &Device) {
    let mut case = Case::new(Sample::boolean(200), 1);
    let good = &case.witnesses[0];
    let limits = Limits {
        wide_values: Some(good.wide_values().len()),
        ..Limits::default()
    };
    let aux = vec![Scalar::from(2); good.variables() - good.inputs().len()];
    let wide = Witness::from_values(good.inputs(), &aux).unwrap();
    case.witnesses.push(wide);
    case.limit_to_the_floor(device, limits);
    let proofs = case
        .on(&[device], limits)
        .prove(&case.witnesses, |_| ())
        .proofs;
    assert!(
        matches!(
            proofs[..],
            [Ok(_), Err(Error::WideValues { found: 205, .. })]
        ),
        "{proofs:?}"
    );
}

pub fn the_tightest_ram_limit_holds_by_default_and_is_named(backend: &Backend) {
    let case = Case::new(Sample::dense(5, 1), 1);
    let chosen = Limits {
        ram_limit: Some(100),
        ..Limits::default()
    };
    let crowded = Limits {
        caller_bytes: 1 << 50,
        ..Limits::default()
    };
    for (limits, expected) in [
        (chosen, RamSource::Caller),
        (crowded, RamLimit::tightest(None).source),
    ] {
        let Err(Error::HostMemory {
            needed,
            available,
            limit,
        }) = case.load(backend, limits)
        else {
            panic!("{limits:?} was not refused");
        };
        assert!(limit == expected && needed > available);
    }
}
