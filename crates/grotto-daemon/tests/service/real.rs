//! The real provers behind the service, on the cheapest circuit.

use std::sync::Arc;

use gpu_device::{Device, Fault};
use grotto_daemon::{CircuitId, Filecoin, Kind, proto::SubmitProofRequest};
use snap_post::{Backend, KeyStore, Sample, SectorSize, Statement};
use tonic::Code;

use crate::harness::*;

const CIRCUIT: CircuitId = CircuitId::new(Kind::WindowPoSt, SectorSize::KiB2);

/// Every one has the same id, miner and sector.
fn sample(seed: u64) -> (SubmitProofRequest, Statement) {
    let sample = Sample::new(CIRCUIT, seed).generate().unwrap();
    let statement = sample.check().unwrap().statement();
    let job = SubmitProofRequest {
        registered_proof: sample.registered_proof,
        vanilla_proofs: sample.vanilla_proofs,
        randomness: sample.randomness,
        ..job(WINDOW, "wdpost-1000-0")
    };
    (job, statement)
}

#[tokio::test]
async fn real_provers_keep_jobs_apart_and_report_bad_input_little_ram_and_a_lost_card() {
    let directory = tempfile::tempdir().unwrap();
    let keys = KeyStore::new(directory.path()).insecure_test_keys(true);
    let (new_key, shape) = (
        keys.new_test_key(CIRCUIT),
        snap_post::shape(CIRCUIT).unwrap(),
    );
    new_key
        .unwrap()
        .generate_for(&shape, &Backend::Cpu, |_| ())
        .unwrap();
    let (key, _) = keys.verifying_key(CIRCUIT).unwrap();
    let start = async |backend, ram_limit| {
        Rig::with(
            Arc::new(Filecoin::new(backend, keys.clone(), ram_limit)),
            "",
        )
        .await
    };

    let rig = start(Backend::Cpu, None).await;
    let [(first, claim), (second, other_claim)] = [1, 2].map(sample);
    let mut damaged = first.clone();
    damaged.vanilla_proofs[1].truncate(100);
    let [a, damaged, b] = [first.clone(), damaged, second].map(|job| rig.prove(job));
    for (call, own, other) in [(a, &claim, &other_claim), (b, &other_claim, &claim)] {
        let proof = call.await.unwrap().unwrap().proof;
        own.verify(&key, &proof).unwrap();
        assert!(other.verify(&key, &proof).is_err());
    }
    let error = damaged.await.unwrap().unwrap().error_message;
    assert!(error.contains("vanilla proof 1"), "{error}");
    assert_refused(
        rig.submit(job(SNAP, "x")).await,
        Code::FailedPrecondition,
        "missing",
    );

    let rig = start(Backend::Cpu, Some(1 << 20)).await;
    assert_refused(
        rig.submit(first.clone()).await,
        Code::FailedPrecondition,
        "leaves 1 MiB",
    );

    let card = Device::emulated(1 << 30);
    card.inject(Some(Fault::LostAfter(0)));
    let mut rig = start(Backend::Gpu(vec![card]), None).await;
    let error = rig.proved(first).await.error_message;
    assert!(error.starts_with("a GPU is lost"), "{error}");
    assert!((&mut rig.served).await.unwrap().is_err());
}
