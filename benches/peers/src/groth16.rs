//! `groth16-prover`'s generic path against bellperson with supraseal-c2.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, anyhow, ensure};
use bellperson::groth16::{self, SuprasealParameters};
use blstrs::Bls12;
use gpu_device::Device;
use groth16_prover::{Backend, KeyFile, Proof, Prover, generate_test_key};
use grotto_benches::{Kind, Sample, Timing};
use r1cs_synth::{Shape, Witness};
use rand_core::OsRng;

use crate::record::{attempt, row};

/// Records a row for each circuit, and prints on standard error where our time went.
pub fn compare(device: &Device, circuits: &[Sample], budget: Duration) -> Result<()> {
    let (folder, start) = (tempfile::tempdir()?, Instant::now());
    let keys = folder.path();

    // Set-up is slow and mostly serial, so all cases do theirs at once, before anything is timed.
    let cases: Vec<_> = thread::scope(|scope| {
        let prepare = |(index, &circuit)| {
            scope.spawn(move || {
                Case::prepare(device, circuit, &keys.join(format!("{index}.params")))
            })
        };
        let threads: Vec<_> = circuits.iter().enumerate().map(prepare).collect();
        let join = |thread: thread::ScopedJoinHandle<'_, _>| {
            thread.join().map_err(|_| anyhow!("set-up panicked"))?
        };
        threads.into_iter().map(join).collect()
    });
    eprintln!("the keys took {:.1?}", start.elapsed());
    for (case, circuit) in cases.into_iter().zip(circuits) {
        attempt(
            &format!("{circuit:?}"),
            case.and_then(|case: Case| case.time(budget)),
        );
    }
    Ok(())
}

/// A circuit with its key, which the peer has loaded.
struct Case {
    backend: Backend,
    circuit: Sample,
    shape: Arc<Shape>,
    key: KeyFile,
    peer_key: Option<SuprasealParameters<Bls12>>,
}

impl Case {
    fn prepare(device: &Device, circuit: Sample, path: &Path) -> Result<Self> {
        let (backend, shape) = (
            Backend::Gpu(vec![device.clone()]),
            Arc::new(Shape::of(circuit)?),
        );
        let key = generate_test_key(&backend, &shape, &mut OsRng, path, |_| ())?;
        let peer_key = device
            .info()
            .ordinal
            .map(|_| load_for_peer(path))
            .transpose()?;
        Ok(Self {
            backend,
            circuit,
            shape,
            key,
            peer_key,
        })
    }

    fn time(self, budget: Duration) -> Result<()> {
        let Self {
            backend,
            circuit,
            shape,
            key,
            peer_key,
        } = self;
        let prover = Prover::new(&backend, key, shape, |_| ())?;
        let (mut proofs, mut inputs, mut stages) = (Vec::new(), Vec::new(), Vec::new());
        let ours = Timing::of(budget, || {
            let start = Instant::now();
            let witnesses = [Witness::of(circuit)?];
            stages = vec![("witness", start.elapsed())];
            let proved = prover.prove(&witnesses, |_| ());
            stages.extend(
                proved
                    .timings
                    .iter()
                    .map(|(stage, time)| (stage.name(), time)),
            );
            inputs = witnesses[0].inputs()[1..].to_vec();
            proofs.extend(proved.into_proofs()?);
            Ok(())
        })?;
        eprintln!(
            "{circuit:?}, Grotto's last run in {:.1?}: {stages:.1?}",
            ours.median
        );
        let key = prover.verifying_key().clone();
        drop(prover);

        // Each side's proofs go to the other side's verifier.
        let their_key = groth16::prepare_verifying_key(&groth16::VerifyingKey::<Bls12>::read(
            &key.to_bytes()[..],
        )?);
        for proof in proofs {
            let proof = groth16::Proof::read(&proof.to_bytes()[..])?;
            ensure!(
                groth16::verify_proof(&their_key, &proof, &inputs)?,
                "bellperson rejects our proof"
            );
        }
        let peer = peer_key.map(|peer_key| {
            let mut proofs = Vec::new();
            let timing = Timing::of(budget, || {
                proofs.push(groth16::create_random_proof(
                    circuit, &peer_key, &mut OsRng,
                )?);
                Ok(())
            })?;
            for proof in proofs {
                key.verify(&Proof::new(proof.a, proof.b, proof.c)?, &inputs)?;
            }
            Ok(timing)
        });
        let case = match circuit.kind {
            Kind::Sha256 => "SHA-256",
            Kind::Dense => "dense",
        };
        row("Groth16", case, 1 << circuit.log_size, Ok(ours), peer);
        Ok(())
    }
}

/// supraseal-c2 goes on loading a key in the background, which would count towards its first proof.
/// The one sign that it has finished is that it unmaps the file.
fn load_for_peer(path: &Path) -> Result<SuprasealParameters<Bls12>> {
    let (key, mapped) = (
        SuprasealParameters::new(path.to_owned())?,
        path.canonicalize()?,
    );
    while fs::read_to_string("/proc/self/maps")?.contains(&*mapped.to_string_lossy()) {
        thread::sleep(Duration::from_millis(100));
    }
    Ok(key)
}
