//! Runs Filecoin's own verifier on a Snap, WindowPoSt or WinningPoSt proof, with the `.vk` in
//! `FIL_PROOFS_PARAMETER_CACHE`. The request is what `grotto sample --kind` writes, and the proof
//! is raw bytes.
//!
//! ```text
//! cargo run -p snap-post --example upstream_verify_request -- REQUEST PROOF
//! ```

use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use filecoin_proofs::{
    PublicReplicaInfo, SectorShape32GiB, SectorShape64GiB, SectorShapeBase, TreeRHasher,
    verify_empty_sector_update_proof, verify_window_post, verify_winning_post,
};
use porep_circuit::{ProofType, Variant};
use snap_post::{KeyStore, Kind, PoStType, Request, SectorSize};
use storage_proofs_core::merkle::MerkleTreeTrait;

fn main() -> Result<()> {
    let [request, proof] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: upstream_verify_request REQUEST PROOF");
    };
    let request = Request::from_json(&fs::read(request).context("cannot read the request")?)?;
    let proof = fs::read(proof).context("cannot read the proof")?;
    let circuit = request.circuit()?;

    // Without a key, upstream would try to generate one.
    let vk = KeyStore::new(KeyStore::default_directory()).vk_path(circuit);
    ensure!(vk.is_file(), "there is no {vk:?}");

    let verify = match circuit.size {
        SectorSize::GiB32 => verify::<SectorShape32GiB>,
        SectorSize::GiB64 => verify::<SectorShape64GiB>,
        _ => verify::<SectorShapeBase>,
    };
    ensure!(
        verify(&request, circuit.size, &proof)?,
        "upstream's verifier rejects the {circuit} proof"
    );
    println!("upstream's verifier accepts the {circuit} proof");
    Ok(())
}

fn verify<Tree: MerkleTreeTrait<Hasher = TreeRHasher> + 'static>(
    request: &Request,
    size: SectorSize,
    proof: &[u8],
) -> Result<bool> {
    if request.kind == Kind::Snap {
        return verify_empty_sector_update_proof::<Tree>(
            &ProofType {
                size,
                variant: Variant::V1_1,
            }
            .config(),
            proof,
            request.comm_r_old[..].try_into()?,
            request.comm_r_new[..].try_into()?,
            request.comm_d_new[..].try_into()?,
        );
    }
    let is_named = |post_type: &PoStType| post_type.number() == request.registered_proof;
    let post_type = PoStType::all().find(is_named).context("no such PoSt")?;
    ensure!(
        request.partition_index == 0 || !matches!(post_type, PoStType::WindowV1(_)),
        "upstream verifies a later V1 partition only together with those before it"
    );
    // A vanilla proof begins with its sector's number and comm_r.
    let sector = |vanilla: &Vec<u8>| {
        let (id, comm_r): (u64, [u8; 32]) = bincode::deserialize(vanilla)?;
        anyhow::Ok((id.into(), PublicReplicaInfo::new(comm_r)?))
    };
    let sectors = request.vanilla_proofs.iter().map(sector);
    let sectors = sectors.collect::<Result<Vec<_>>>()?;
    let (config, randomness) = (post_type.config(), request.randomness[..].try_into()?);
    // No public input depends on the prover's id.
    let prover_id = [0; 32];
    match post_type {
        PoStType::Winning(_) => {
            verify_winning_post::<Tree>(&config, randomness, &sectors, prover_id, proof)
        }
        _ => verify_window_post::<Tree>(
            &config,
            randomness,
            &sectors.into_iter().collect(),
            prover_id,
            proof,
        ),
    }
}
