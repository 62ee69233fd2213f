//! Makes a 2 KiB test key, proves two sample sectors with it on the CPU, and verifies them.

use porep_c2::{Backend, Error, KeyStore, Prover, SectorSize, verify};
use porep_circuit::Sample;

fn main() -> anyhow::Result<()> {
    let size = SectorSize::KiB2;
    let directory = tempfile::tempdir()?;
    let keys = KeyStore::new(directory.path()).insecure_test_keys(true);
    keys.new_test_key(size)?.generate(&Backend::Cpu, |_| ())?;
    let (verifying_key, _) = keys.verifying_key(size)?;

    let sectors = (0..2).map(|seed| Ok::<_, Error>(Sample::new(size, seed).generate()));
    let mut results = Vec::new();
    Prover::new(Backend::Cpu, keys).prove_all(sectors, |_| (), |_, result| results.push(result));
    for result in results {
        let proof = result?;
        verify(&verifying_key, &proof.statement, &proof.bytes)?;
        println!("{} in {:.1?}", hex::encode(&proof.bytes), proof.batch_time);
    }
    Ok(())
}
