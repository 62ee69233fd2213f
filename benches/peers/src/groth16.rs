//! `groth16-prover`'s generic path against bellperson with supraseal-c2.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use bellperson::groth16::{self, SuprasealParameters};
use blstrs::Bls12;
use gpu_device::Device;
use groth16_prover::{Backend, KeyFile, Proof, Prover, generate_test_key};
use r1cs_synth::{Shape, Witness};
use rand_core::OsRng;

use crate::circuits::{Kind, Sample};
use crate::measure::{Timing, print_header, print_row};

/// Prints a row for each circuit and size, and on standard error where our time went.
pub fn compare(device: &Device, kinds: &[Kind], log_sizes: &[u32], keys: &Path) -> Result<()> {
    let backend = &Backend::Gpu(vec![device.clone()]);
    let folder = tempfile::tempdir_in(keys)?;
    let keys = folder.path();
    let circuits = log_sizes
        .iter()
        .flat_map(|&log_size| kinds.iter().map(move |&kind| Sample { kind, log_size }));

    // Set-up is slow and mostly serial, so all cases do theirs at once, before anything is timed.
    let cases: Vec<_> = thread::scope(|scope| {
        let prepare = |(index, circuit)| {
            scope.spawn(move || {
                Case::prepare(backend, circuit, &keys.join(format!("{index}.params")))
            })
        };
        let threads: Vec<_> = circuits.enumerate().map(prepare).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("set-up panicked"))
            .collect()
    });
    print_header("Repeat proof", "bellperson with supraseal-c2");
    cases.into_iter().try_for_each(|case| case?.time(backend))
}

/// A circuit with its key, which the peer has loaded and used once.
struct Case {
    circuit: Sample,
    shape: Arc<Shape>,
    key: KeyFile,
    peer_key: SuprasealParameters<Bls12>,
}

impl Case {
    fn prepare(backend: &Backend, circuit: Sample, path: &Path) -> Result<Self> {
        let shape = Arc::new(Shape::of(circuit)?);
        let key = generate_test_key(backend, &shape, &mut OsRng, path, |_| ())?;
        let peer_key = SuprasealParameters::new(path.to_owned())?;
        // supraseal-c2 goes on loading in the background, and its first proof waits for that.
        peer_proof(circuit, &peer_key)?;
        Ok(Self {
            circuit,
            shape,
            key,
            peer_key,
        })
    }

    fn time(self, backend: &Backend) -> Result<()> {
        let Self {
            circuit,
            shape,
            key,
            peer_key,
        } = self;
        let (peer, peer_proofs) = Timing::of_warm(|| peer_proof(circuit, &peer_key))?;
        drop(peer_key);

        let name = format!("{:?}, {} constraints", circuit.kind, shape.constraints());
        let prover = Prover::new(backend, key, shape, |_| ())?;
        let (mut inputs, mut stages) = (Vec::new(), Vec::new());
        let (ours, our_proofs) = Timing::of(|| {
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
            Ok(proved.into_proofs()?[0])
        })?;

        // Each side's proofs go to the other side's verifier.
        let key = prover.verifying_key();
        for proof in peer_proofs {
            key.verify(&Proof::new(proof.a, proof.b, proof.c)?, &inputs)?;
        }
        let key = groth16::prepare_verifying_key(&groth16::VerifyingKey::<Bls12>::read(
            &key.to_bytes()[..],
        )?);
        for proof in our_proofs {
            let proof = groth16::Proof::read(&proof.to_bytes()[..])?;
            ensure!(
                groth16::verify_proof(&key, &proof, &inputs)?,
                "bellperson rejects our proof: {name}"
            );
        }
        print_row(&name, circuit.log_size, ours, peer);
        eprintln!("{name}, Grotto's last run: {stages:.1?}");
        Ok(())
    }
}

fn peer_proof(circuit: Sample, key: &SuprasealParameters<Bls12>) -> Result<groth16::Proof<Bls12>> {
    Ok(groth16::create_random_proof(circuit, key, &mut OsRng)?)
}
