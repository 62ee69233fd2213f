//! Samples, names, circuits and public inputs against upstream's own.

use std::{env, fs, path::PathBuf};

use blstrs::Scalar;
use filecoin_proofs::{
    FallbackPoStSectorProof, SectorShape32GiB, SectorShape64GiB, SectorShapeBase, TreeRHasher,
    parameters::{window_post_public_params, winning_post_public_params},
    single_partition_vanilla_proofs,
};
use r1cs_synth::Shape;
use snap_post::{
    CircuitId, Control, KeyStore, Kind, PoStType, Request, Sample, SectorSize, Statement, shape,
    witness_bytes,
};
use storage_proofs_core::{
    compound_proof::CompoundProof, merkle::MerkleTreeTrait, parameter_cache::CacheableParameters,
    proof::ProofScheme,
};
use storage_proofs_post::fallback::{self, FallbackPoStCompound, PublicSector};
use storage_proofs_update::{
    self as update, EmptySectorUpdate, EmptySectorUpdateCircuit, EmptySectorUpdateCompound,
    constants::h_default,
};

use crate::{circuit, sample};

trait TreeR: MerkleTreeTrait<Hasher = TreeRHasher> + 'static {}

impl<T: MerkleTreeTrait<Hasher = TreeRHasher> + 'static> TreeR for T {}

fn element<T: From<Scalar>>(bytes: &[u8]) -> T {
    Scalar::from_bytes_le(bytes.try_into().unwrap())
        .unwrap()
        .into()
}

/// Has upstream read and verify the vanilla proofs, and returns its key's name and public inputs.
fn by_upstream(request: &Request) -> (String, Vec<Vec<Scalar>>) {
    fn of<T: TreeR>(request: &Request) -> (String, Vec<Vec<Scalar>>) {
        if request.kind == Kind::Snap {
            snap::<T>(request)
        } else {
            post::<T>(request)
        }
    }
    match request.circuit().unwrap().size {
        SectorSize::GiB32 => of::<SectorShape32GiB>(request),
        SectorSize::GiB64 => of::<SectorShape64GiB>(request),
        _ => of::<SectorShapeBase>(request),
    }
}

fn snap<T: TreeR>(request: &Request) -> (String, Vec<Vec<Scalar>>) {
    let params = update::PublicParams::from_sector_size(request.sector_size);
    let public = update::PublicInputs {
        k: 0,
        comm_r_old: element(&request.comm_r_old),
        comm_d_new: element(&request.comm_d_new),
        comm_r_new: element(&request.comm_r_new),
        h: h_default(params.sector_nodes),
    };
    // Partitions differ in nothing but their number, and upstream's check is slow.
    let k = params.partition_count - 1;
    let last = bincode::deserialize(&request.vanilla_proofs[k]).unwrap();
    assert!(
        EmptySectorUpdate::<T>::verify(&params, &update::PublicInputs { k, ..public }, &last)
            .unwrap()
    );
    let inputs = |k| {
        EmptySectorUpdateCompound::<T>::generate_public_inputs(&public, &params, Some(k)).unwrap()
    };
    let name = <EmptySectorUpdateCompound<T> as CacheableParameters<
        EmptySectorUpdateCircuit<T>,
        _,
    >>::cache_identifier(&params);
    (name, (0..=k).map(inputs).collect())
}

fn post<T: TreeR>(request: &Request) -> (String, Vec<Vec<Scalar>>) {
    let config = PoStType::all()
        .nth(request.registered_proof as usize)
        .unwrap()
        .config();
    let proofs = request
        .vanilla_proofs
        .iter()
        .map(|bytes| bincode::deserialize(bytes).unwrap());
    let proofs: Vec<FallbackPoStSectorProof<T>> = proofs.collect();
    let sectors = proofs.iter().map(|proof| PublicSector {
        id: proof.sector_id,
        comm_r: proof.comm_r,
    });
    let k = request.partition_index as usize;
    let mut public = fallback::PublicInputs {
        randomness: element(&request.randomness),
        prover_id: Default::default(),
        sectors: sectors.collect(),
        k: Some(k),
    };
    let params = match request.kind {
        Kind::WinningPoSt => winning_post_public_params::<T>(&config).unwrap(),
        _ => window_post_public_params::<T>(&config).unwrap(),
    };
    if request.kind == Kind::WinningPoSt {
        public.sectors = vec![public.sectors[0].clone(); params.sector_count];
    }
    single_partition_vanilla_proofs(&config, &params, &public, &proofs).unwrap();
    // The verifier sees every partition's sectors. Which ones came before does not matter.
    public.sectors.splice(
        ..0,
        vec![public.sectors[0].clone(); k * params.sector_count],
    );
    let inputs = FallbackPoStCompound::<T>::generate_public_inputs(&public, &params, Some(k));
    (
        config.get_cache_identifier::<T>().unwrap(),
        vec![inputs.unwrap()],
    )
}

fn assert_agrees(request: &Request) {
    let task = request.check().unwrap();
    let (name, inputs) = by_upstream(request);
    assert!(
        task.statement().public_inputs() == inputs,
        "{}",
        task.circuit()
    );
    assert_eq!(
        KeyStore::new("").params_path(task.circuit()),
        PathBuf::from(format!("v28-{name}.params"))
    );
}

#[test]
fn samples_key_names_and_public_inputs_are_upstreams_for_every_circuit() {
    for id in CircuitId::all().filter(|id| id.kind != Kind::PoRep) {
        let request = sample(&id.to_string());
        assert_eq!(request.circuit().unwrap(), id);
        assert_agrees(&request);
    }
}

#[test]
fn short_and_later_partitions_have_upstreams_inputs_in_both_versions() {
    for (name, sectors) in [("wpost-2k", 1), ("wpost-32g", 3)] {
        for v1 in [false, true] {
            let recipe = Sample {
                sectors: Some(sectors),
                partition_index: 2,
                v1,
                ..Sample::new(circuit(name), 5)
            };
            let request = recipe.generate().unwrap();
            assert_agrees(&request);
            let moved = Request {
                partition_index: 1,
                ..request
            };
            assert_eq!(moved.check().is_err(), v1);
        }
    }
}

#[test]
fn stored_once_the_blocks_are_upstreams_whole_circuits() {
    type Base = SectorShapeBase;
    let size = SectorSize::KiB2;
    let post = |params| Shape::of(FallbackPoStCompound::<Base>::blank_circuit(&params));
    let snap =
        EmptySectorUpdateCircuit::<Base>::blank(update::PublicParams::from_sector_size(2048));
    for (name, whole, blocks) in [
        (
            "wpost-2k",
            post(window_post_public_params::<Base>(&PoStType::WindowV1(size).config()).unwrap()),
            1,
        ),
        (
            "winning-2k",
            post(winning_post_public_params::<Base>(&PoStType::Winning(size).config()).unwrap()),
            1,
        ),
        ("snap-2k", Shape::of(snap), 2),
    ] {
        let ours = shape(circuit(name)).unwrap();
        assert_eq!(ours.digest(), whole.unwrap().digest(), "{name}");
        assert_eq!(ours.blocks().len(), blocks, "{name}");
    }
    // The counts that filecoin-proofs gives beside its sectors per partition.
    let constraints = |name| shape(circuit(name)).unwrap().constraints();
    assert_eq!(
        ["wpost-32g", "wpost-64g"].map(constraints),
        [125_279_217, 129_887_900]
    );
}

fn assert_satisfied(request: &Request) {
    let task = request.check().unwrap();
    let (shape, witnesses) = (
        shape(task.circuit()).unwrap(),
        task.witnesses(&Control::default()).unwrap(),
    );
    let inputs = task.statement().public_inputs();
    assert_eq!(witnesses.len(), inputs.len());
    let mut bytes = 0;
    for (witness, inputs) in witnesses.iter().zip(inputs) {
        shape.check(witness).unwrap();
        assert!(witness.inputs()[1..] == inputs);
        bytes += size_of_val(witness.bits())
            + size_of_val(witness.wide_positions())
            + size_of_val(witness.wide_values());
    }
    assert!(
        bytes as u64 <= witness_bytes(task.circuit()),
        "{}: {bytes}",
        task.circuit()
    );
}

#[test]
fn witnesses_satisfy_their_circuits_with_the_statements_inputs() {
    for name in ["snap-2k", "wpost-512m", "winning-32g", "winning-64g"] {
        assert_satisfied(&sample(name));
    }
}

#[test]
#[ignore = "four partitions of 11 million constraints"]
fn every_partition_of_a_larger_snap_is_satisfied() {
    assert_satisfied(&sample("snap-8m"));
}

#[test]
#[ignore = "needs GROTTO_FIXTURES"]
fn fixtures_a_real_32_gib_window_post_proof_is_accepted() {
    let fixtures = PathBuf::from(env::var_os("GROTTO_FIXTURES").expect("GROTTO_FIXTURES is unset"));
    let request = Request {
        vanilla_proofs: vec![fs::read(fixtures.join("public/window-post/post.vproof")).unwrap()],
        randomness: vec![0; 32],
        ..Request::new(Kind::WindowPoSt, 8)
    };
    assert_agrees(&request);
    let Statement::PoSt(statement) = request.check().unwrap().statement() else {
        panic!("not a PoSt");
    };
    assert_eq!((statement.sectors.len(), statement.sectors[0].id), (1, 1));
    assert!(
        Request {
            randomness: vec![1; 32],
            ..request
        }
        .check()
        .is_err()
    );
}
