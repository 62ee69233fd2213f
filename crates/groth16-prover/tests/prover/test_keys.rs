//! Our keys, as bellperson sees them.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use bellperson::groth16::{self, Parameters};
use blstrs::{Bls12, G1Projective, G2Projective, Scalar};
use ff::Field;
use groth16_prover::{Backend, Error, Proof, Prover, generate_test_key};
use group::Group;
use r1cs_synth::{Builder, ShapeBuilder};

use crate::circuits::Sample;
use crate::setup::{key_bytes, proof_bytes, seeded};

pub fn test_keys_equal_bellpersons_for_one_trapdoor(backend: &Backend) {
    let repeated = Sample::Repeated {
        repeats: 3,
        values: 0,
    };
    for circuit in [
        Sample::dense(0, 0),
        Sample::dense(70, 40),
        Sample::boolean(1100),
        repeated,
    ] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("key.params");
        generate_test_key(backend, &circuit.shape(), &mut seeded(5), &path, |_| ()).unwrap();

        let mut rng = seeded(5);
        let [alpha, beta, gamma, delta, tau] = [(); 5].map(|()| Scalar::random(&mut rng));
        let (g1, g2) = (G1Projective::generator(), G2Projective::generator());
        let theirs = groth16::generate_parameters(circuit, g1, g2, alpha, beta, gamma, delta, tau);
        assert!(fs::read(path).unwrap() == key_bytes(&theirs.unwrap()));
    }
}

pub fn bellperson_proves_with_a_test_key(backend: &Backend) {
    let circuit = Sample::dense(30, 2);
    let (shape, witnesses) = (circuit.shape(), [circuit.witness()]);
    let inputs = &witnesses[0].inputs()[1..];
    let directory = tempfile::tempdir().unwrap();
    let [path, vk_path] = ["key.params", "key.vk"].map(|name| directory.path().join(name));
    let key = generate_test_key(backend, &shape, &mut seeded(6), &path, |_| ()).unwrap();
    key.verifying_key().save(&vk_path).unwrap();

    let parameters = Parameters::<Bls12>::read(fs::File::open(path).unwrap(), true).unwrap();
    let points = || {
        parameters
            .h
            .iter()
            .chain(&*parameters.l)
            .map(|point| point.to_compressed())
    };
    assert_eq!(points().collect::<HashSet<_>>().len(), points().count());
    let theirs = groth16::create_random_proof(circuit, &parameters, &mut seeded(7)).unwrap();
    let theirs = Proof::from_bytes(&proof_bytes(&theirs)).unwrap();
    key.verifying_key().verify(&theirs, inputs).unwrap();

    let prover = Prover::new(backend, key, Arc::new(shape), |_| ()).unwrap();
    let ours = prover.prove(&witnesses, |_| ()).into_proofs().unwrap()[0].to_bytes();
    let vk = groth16::VerifyingKey::<Bls12>::read(fs::File::open(vk_path).unwrap()).unwrap();
    let ours = groth16::Proof::read(&ours[..]).unwrap();
    assert!(groth16::verify_proof(&groth16::prepare_verifying_key(&vk), &ours, inputs).unwrap());
}

pub fn no_file_is_overwritten_or_left_partial(backend: &Backend) {
    let directory = tempfile::tempdir().unwrap();
    let files = || fs::read_dir(&directory).unwrap().count();
    let path = directory.path().join("key.params");

    let mut builder = ShapeBuilder::new();
    builder.scalar(Scalar::ONE);
    let loose = builder.finish().unwrap();
    let refused = generate_test_key(backend, &loose, &mut seeded(1), &path, |_| ());
    assert!(
        matches!(refused, Err(Error::Unconstrained(0))),
        "{refused:?}"
    );
    assert_eq!(files(), 0);

    // A file that appears while the key is being made, and then one that is there from the start.
    let shape = Sample::dense(5, 1).shape();
    let intrude = |_| fs::write(&path, "mine").unwrap();
    let raced = generate_test_key(backend, &shape, &mut seeded(1), &path, intrude);
    assert!(matches!(raced, Err(Error::Exists(_))), "{raced:?}");
    let refused = generate_test_key(backend, &shape, &mut seeded(1), &path, |_| ());
    assert!(matches!(refused, Err(Error::Exists(_))), "{refused:?}");
    assert_eq!((files(), fs::read(&path).unwrap()), (1, b"mine".to_vec()));
}
