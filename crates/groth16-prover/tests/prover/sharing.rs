//! Several devices for one key, several keys on one device, and many threads at once.

use std::sync::{Arc, Barrier};
use std::thread;

use blstrs::{G1Affine, Scalar};
use gpu_device::Device;
use gpu_msm::Msm;
use gpu_ntt::{Natural, Ntt, Transform};
use groth16_prover::{Error, Limits, MemoryPlan, Suspect};
use group::prime::PrimeCurveAffine;

use crate::circuits::Sample;
use crate::memory::Case;
use crate::setup::{bellperson_key, file_of, key_bytes, load, twin};

pub fn witnesses_spread_over_the_listed_devices_alone(unlisted: &Device) {
    let case = Case::new(Sample::boolean(200), 4);
    let devices = [twin(unlisted), twin(unlisted)];
    let floor = case.limit_to_the_floor(&devices[0], Limits::default());
    devices[1].set_vram_limit(floor);
    let prover = case.on(&devices.each_ref(), Limits::default());

    // They stream one pinned copy of the key, which is rounded up to pages for each query.
    let pinned: usize = devices
        .iter()
        .map(|device| device.usage().pinned_bytes)
        .sum();
    let planned = MemoryPlan::pinned_bytes(prover.plans());
    assert!(
        prover
            .plans()
            .iter()
            .all(|plan| plan.key_bytes()[1] > 5 * 4096)
    );
    assert!((planned..planned + 5 * 4096).contains(&pinned));

    let launches = || devices.each_ref().map(|device| device.usage().launches);
    let before = launches();
    case.check(&prover, prover.prove(&case.witnesses, |_| ()));
    assert!(
        launches()
            .iter()
            .zip(before)
            .all(|(&after, before)| after > before)
    );
    assert_eq!(unlisted.usage(), gpu_device::Usage::default());
}

pub fn a_second_device_confirms_a_damaged_key(device: &Device) {
    let (circuit, devices) = (Sample::dense(5, 1), vec![device.clone(), twin(device)]);
    let mut key = bellperson_key(circuit);
    Arc::make_mut(&mut key.l).reverse();
    let backend = groth16_prover::Backend::Gpu(devices);
    let prover = load(&backend, &file_of(&key_bytes(&key)), circuit).unwrap();
    let error = prover
        .prove(&[circuit.witness()], |_| ())
        .into_proofs()
        .unwrap_err();
    assert!(
        matches!(&error, Error::ProofWithheld { devices, suspect: Suspect::Key }
            if matches!(&devices[..], [first, second] if first != second || device.info().ordinal.is_some())),
        "{error}"
    );
}

/// Either key would take the whole budget if it could, so exactly one of them must be refused.
pub fn two_keys_never_count_on_the_same_memory(device: &Device) {
    let case = Case::new(Sample::dense(5, 1), 1);
    let floor = case.limit_to_the_floor(device, Limits::default()) - device.driver_bytes();
    let backend = groth16_prover::Backend::Gpu(vec![device.clone()]);
    let both = |limits| {
        let together = Barrier::new(2);
        let load = || (together.wait(), case.load(&backend, limits)).1;
        thread::scope(|scope| [scope.spawn(load), scope.spawn(load)].map(|t| t.join().unwrap()))
    };
    if device.info().ordinal.is_none() {
        assert_eq!(both(Limits::default()).iter().flatten().count(), 1);
    }
    device.set_vram_limit(device.driver_bytes() + 2 * floor);
    let half = Limits {
        vram_bytes: floor,
        ..Limits::default()
    };
    for prover in both(half).map(Result::unwrap) {
        case.check(&prover, prover.prove(&case.witnesses, |_| ()));
    }
}

pub fn sixteen_threads_with_two_keys_get_the_serial_proofs(device: &Device) {
    let devices = [device, &twin(device)];
    let loaded = [Sample::dense(2, 1), Sample::boolean(9)].map(|circuit| {
        let case = Case::new(circuit, 1);
        let prover = case.on(&devices, Limits::default());
        (case.prove(&prover), case, prover)
    });
    let rounds = if device.info().ordinal.is_some() {
        10
    } else {
        1
    };
    thread::scope(|scope| {
        for (serial, case, prover) in loaded.iter().cycle().take(16) {
            scope.spawn(move || (0..rounds).for_each(|_| assert_eq!(case.prove(prover), *serial)));
        }
    });
}

pub fn sixteen_threads_mix_sums_transforms_and_proofs(device: &Device) {
    let case = Case::new(Sample::dense(2, 1), 1);
    let prover = case.on(&[device], Limits::default());
    let serial = case.prove(&prover);
    let rounds = |thread: u64| {
        let stream = device.stream().unwrap();
        let (mut msm, mut ntt) = (Msm::new(&stream), Ntt::new(&stream));
        for round in 0..16 {
            let input = [thread, round, 3, 4].map(Scalar::from);
            let mut values = input;
            let Natural(values) = ntt
                .run(Transform::forward(), Natural(&mut values[..]))
                .unwrap();
            // A transform's first value is the sum of its input, and its values add up to n x[0].
            assert_eq!(values[0], input.iter().sum());
            let sum = msm.run(&[G1Affine::generator(); 4][..], &*values).unwrap();
            assert_eq!(sum, G1Affine::generator() * Scalar::from(4 * thread));
            if round == thread {
                assert_eq!(case.prove(&prover), serial);
            }
        }
    };
    thread::scope(|scope| (0..16).for_each(|thread| drop(scope.spawn(move || rounds(thread)))));
}
