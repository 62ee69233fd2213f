//! Starts a daemon on a socket of its own, asks it for a 2 KiB WindowPoSt, and drains it.

use std::sync::Arc;

use grotto_daemon::{
    Address, CircuitId, Config, Daemon, Filecoin, Kind,
    proto::{
        ProofKind, ProveRequest, SubmitProofRequest, proving_engine_client::ProvingEngineClient,
    },
};
use snap_post::{Backend, KeyStore, Sample, SectorSize};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let circuit = CircuitId::new(Kind::WindowPoSt, SectorSize::KiB2);
    let directory = tempfile::tempdir()?;
    let keys = KeyStore::new(directory.path()).insecure_test_keys(true);
    let shape = snap_post::shape(circuit)?;
    keys.new_test_key(circuit)?
        .generate_for(&shape, &Backend::Cpu, |_| ())?;

    let listen = Address::Unix(directory.path().join("grotto.sock"));
    let config = Config {
        listen,
        ..Config::default()
    };
    let daemon = Daemon::bind(config, Arc::new(Filecoin::new(Backend::Cpu, keys, None))).await?;
    let (address, stopper) = (daemon.address().to_string(), daemon.stopper());
    let served = tokio::spawn(daemon.serve());

    let sample = Sample::new(circuit, 0).generate()?;
    let submit = Some(SubmitProofRequest {
        proof_kind: ProofKind::WindowPostPartition.into(),
        registered_proof: sample.registered_proof,
        vanilla_proofs: sample.vanilla_proofs,
        randomness: sample.randomness,
        ..Default::default()
    });
    let mut client = ProvingEngineClient::connect(address).await?;
    let reply = client.prove(ProveRequest { submit }).await?.into_inner();
    let result = reply.result.unwrap_or_default();
    println!(
        "{:?}: {} bytes in {} ms",
        result.status(),
        result.proof.len(),
        result.total_ms
    );

    stopper.drain();
    Ok(served.await??)
}
