//! Key names and the rules of trust, with a tiny circuit's key under the 2 KiB key's name.

use std::fs;

use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError, num::AllocatedNum};
use blstrs::Scalar;
use filecoin_proofs::{SectorShape32GiB, SectorShape64GiB, SectorShapeBase};
use groth16_prover::generate_test_key;
use porep_c2::{Backend, Error, KeyStore, Manifest, Origin, Prover, SectorSize};
use porep_circuit::{ProofType, Sample};
use r1cs_synth::Shape;
use rand_core::OsRng;
use serde_json::{Value, json};
use storage_proofs_core::parameter_cache::{PARAMETERS, parameter_id, verifying_key_id};
use tempfile::TempDir;

const SIZE: SectorSize = SectorSize::KiB2;

struct Square;

impl Circuit<Scalar> for Square {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let root = AllocatedNum::alloc(&mut *cs, || Ok(3.into()))?;
        root.square(&mut *cs)?.inputize(cs)
    }
}

fn tiny_key() -> (TempDir, KeyStore) {
    let directory = TempDir::new().unwrap();
    let keys = KeyStore::new(directory.path());
    let (shape, path) = (Shape::of(Square).unwrap(), keys.params_path(SIZE));
    let key = generate_test_key(&Backend::Cpu, &shape, &mut OsRng, path, |_| ()).unwrap();
    key.verifying_key().save(keys.vk_path(SIZE)).unwrap();
    (directory, keys)
}

/// The store, with a manifest of the two files as they are now.
fn trusting(keys: KeyStore) -> KeyStore {
    let entries = [keys.params_path(SIZE), keys.vk_path(SIZE)].map(|path| {
        let digest = Manifest::digest_of(&path, |_| ()).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        (
            name,
            json!({"cid": "", "digest": digest, "sector_size": 2048}),
        )
    });
    keys.with_manifest(Manifest::from_json(&Value::from_iter(entries).to_string()).unwrap())
}

#[test]
fn names_are_those_that_upstream_derives_and_publishes() {
    let keys = KeyStore::new("");
    for proof_type in ProofType::all() {
        let (size, config) = (proof_type.size, proof_type.config());
        let id = match size {
            SectorSize::GiB32 => config.get_cache_identifier::<SectorShape32GiB>(),
            SectorSize::GiB64 => config.get_cache_identifier::<SectorShape64GiB>(),
            _ => config.get_cache_identifier::<SectorShapeBase>(),
        };
        let id = id.unwrap();
        assert_eq!(keys.params_path(size).to_str(), Some(&*parameter_id(&id)));
        assert_eq!(keys.vk_path(size).to_str(), Some(&*verifying_key_id(&id)));
        assert!(PARAMETERS.contains_key(&verifying_key_id(&id)));
    }
}

#[test]
fn a_digest_is_the_start_of_blake2b_512() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "abc").unwrap();
    // RFC 7693, appendix A.
    let digest = Manifest::digest_of(file.path(), |_| ()).unwrap();
    assert_eq!(digest, "ba80a53f981c4d0d6a2797b69f12f6e9");
}

#[test]
fn a_key_must_be_in_the_manifest_or_expressly_allowed() {
    let (_directory, keys) = tiny_key();
    let origin = |keys: &KeyStore| keys.check(SIZE, |_| ());
    assert!(matches!(origin(&keys), Err(Error::UnlistedKey(_))));
    assert_eq!(
        origin(&keys.clone().insecure_test_keys(true)).unwrap(),
        Origin::Test
    );
    let keys = trusting(keys);
    assert_eq!(origin(&keys).unwrap(), Origin::Manifest);
    let absent = keys.proving_key(SectorSize::GiB32);
    assert!(matches!(absent, Err(Error::MissingKey { .. })));
    let beside_real_key = keys.new_test_key(SectorSize::MiB8);
    assert!(matches!(
        beside_real_key,
        Err(Error::ProductionDirectory(_))
    ));
}

#[test]
fn a_listed_vk_vouches_for_no_other_params() {
    let (_directory, keys) = tiny_key();
    let keys = trusting(keys);
    let mut params = fs::read(keys.params_path(SIZE)).unwrap();
    *params.last_mut().unwrap() ^= 1;
    fs::write(keys.params_path(SIZE), params).unwrap();
    assert!(matches!(
        keys.check(SIZE, |_| ()),
        Err(Error::Digest { .. })
    ));

    let (_directory, other) = tiny_key();
    fs::copy(other.params_path(SIZE), keys.params_path(SIZE)).unwrap();
    assert!(matches!(
        keys.proving_key(SIZE),
        Err(Error::MismatchedKeys(_))
    ));
}

#[test]
fn another_circuits_key_fails_every_sector_that_needs_it() {
    let (_directory, keys) = tiny_key();
    let sectors = (0..3).map(|seed| Ok::<_, Error>(Sample::new(SIZE, seed).generate()));
    let mut messages = Vec::new();
    let finished = |_, result: Result<_, Error>| messages.push(result.unwrap_err().to_string());
    Prover::new(Backend::Cpu, trusting(keys)).prove_all(sectors, |_| (), finished);
    assert_eq!(messages.len(), 3);
    assert!(
        messages.iter().all(|m| m.contains("expected 40 points")),
        "{messages:?}"
    );
}
