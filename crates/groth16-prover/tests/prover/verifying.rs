//! Proof bytes, `.vk` files and verification.

use std::fs;

use bellperson::groth16::create_random_proof;
use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use groth16_prover::{Error, KeyFault, Proof, VerifyingKey};
use group::prime::PrimeCurveAffine;

use crate::circuits::Sample;
use crate::setup::{bellperson_key, file_of, proof_bytes, seeded};

/// bellperson's `.vk` bytes and proof, and the public inputs.
fn statement() -> (Vec<u8>, Proof, Vec<Scalar>) {
    let circuit = Sample::dense(12, 6);
    let key = bellperson_key(circuit);
    let proof = create_random_proof(circuit, &key, &mut seeded(3)).unwrap();
    let mut vk = Vec::new();
    key.vk.write(&mut vk).unwrap();
    let proof = Proof::from_bytes(&proof_bytes(&proof)).unwrap();
    (vk, proof, circuit.witness().inputs()[1..].to_vec())
}

/// A point of the curve outside the prime-order subgroup.
fn outside_subgroup() -> G1Affine {
    let on_curve = (1..).filter_map(|x| {
        let mut bytes = [0; 48];
        (bytes[0], bytes[47]) = (0x80, x);
        G1Affine::from_compressed_unchecked(&bytes).into_option()
    });
    on_curve
        .into_iter()
        .find(|point| (!point.is_torsion_free()).into())
        .unwrap()
}

pub fn only_the_true_statement_verifies() {
    let (vk, proof, inputs) = statement();
    let key = VerifyingKey::open(file_of(&vk)).unwrap();
    key.verify(&proof, &inputs).unwrap();

    for index in 0..inputs.len() {
        let mut inputs = inputs.clone();
        inputs[index] += Scalar::ONE;
        assert!(matches!(
            key.verify(&proof, &inputs),
            Err(Error::InvalidProof)
        ));
    }
    assert!(matches!(
        key.verify(&proof, &inputs[1..]),
        Err(Error::Count { .. })
    ));
    for bit in (0..8 * Proof::BYTES).step_by(2) {
        let mut bytes = proof.to_bytes();
        bytes[bit / 8] ^= 0x80 >> (bit % 8);
        assert!(
            Proof::from_bytes(&bytes)
                .and_then(|proof| key.verify(&proof, &inputs))
                .is_err()
        );
    }
}

pub fn a_proofs_elements_are_finite_and_in_the_subgroup() {
    let (_, proof, _) = statement();
    let mut bytes = proof.to_bytes();
    assert!(matches!(
        Proof::from_bytes(&bytes[1..]),
        Err(Error::Count { .. })
    ));
    bytes[144..].copy_from_slice(&outside_subgroup().to_compressed());
    assert!(matches!(
        Proof::from_bytes(&bytes),
        Err(Error::ProofElement('C'))
    ));
    let infinite = Proof::new(proof.a(), G2Affine::identity(), proof.c());
    assert!(matches!(infinite, Err(Error::ProofElement('B'))));
}

pub fn a_verifying_key_is_saved_as_bellperson_wrote_it_and_never_over_a_file() {
    let (vk, ..) = statement();
    let source = file_of(&vk);
    let key = VerifyingKey::open(&source).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("copy.vk");
    key.save(&path).unwrap();
    assert_eq!(fs::read(&path).unwrap(), vk);
    assert!(matches!(key.save(&path), Err(Error::Exists(_))));
}

pub fn a_verifying_keys_points_are_in_the_subgroup() {
    let (mut vk, ..) = statement();
    vk[868 + 96..][..96].copy_from_slice(&outside_subgroup().to_uncompressed());
    let Err(Error::Key { fault, .. }) = VerifyingKey::open(file_of(&vk)) else {
        panic!("the key is refused");
    };
    assert_eq!(fault, KeyFault::VerifyingPoint("ic[1]".to_owned()));
}
