//! Upstream's circuits, filled with checked values.
//!
//! They are generic over the shape of tree R, and there are three shapes. No public function here is
//! generic, so each circuit is compiled three times in this crate and never in a user's.

use std::{
    collections::BTreeMap,
    marker::PhantomData,
    sync::{Arc, Mutex, PoisonError},
};

use blstrs::Scalar;
use filecoin_proofs::{SectorShape32GiB, SectorShape64GiB, SectorShapeBase};
use porep_circuit::{Opening, merkle::Tree};
use r1cs_synth::{Shape, Witness};
use rayon::prelude::*;
use storage_proofs_core::merkle::MerkleTreeTrait;
use storage_proofs_post::fallback::Sector;
use storage_proofs_update::{
    EmptySectorUpdateCircuit,
    circuit::{ChallengeProof, PrivateInputs},
    constants::TreeRHasher,
};

use crate::{CircuitId, Kind, PoStType, Result, SectorSize, SnapStatement, post::Slot, snap};

type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// Calls a function for the shape of tree R at this size.
macro_rules! for_tree {
    ($size:expr, $function:ident($($argument:expr),*)) => {
        match $size {
            SectorSize::GiB32 => $function::<SectorShape32GiB>($($argument),*),
            SectorSize::GiB64 => $function::<SectorShape64GiB>($($argument),*),
            _ => $function::<SectorShapeBase>($($argument),*),
        }
    };
}

trait TreeR: MerkleTreeTrait<Hasher = TreeRHasher> + 'static {}

impl<T: MerkleTreeTrait<Hasher = TreeRHasher> + 'static> TreeR for T {}

/// The constraints of any of Filecoin's circuits, PoRep's included.
///
/// Each is built once and kept for the life of the process, so that loading a key again does not
/// run Snap's whole circuit again.
pub fn shape(circuit: CircuitId) -> Result<Arc<Shape>> {
    static BUILT: Mutex<BTreeMap<CircuitId, Arc<Shape>>> = Mutex::new(BTreeMap::new());
    let built = || BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(shape) = built().get(&circuit) {
        return Ok(shape.clone());
    }
    let size = circuit.size;
    let shape = match circuit.kind {
        Kind::PoRep => porep_circuit::circuit::shape(size),
        Kind::Snap => for_tree!(size, snap_shape(size))?,
        Kind::WindowPoSt => for_tree!(size, post_shape(PoStType::WindowV1_2(size)))?,
        Kind::WinningPoSt => for_tree!(size, post_shape(PoStType::Winning(size)))?,
    };
    Ok(built().entry(circuit).or_insert(Arc::new(shape)).clone())
}

/// An upper bound on the values of one witness that are neither 0 nor 1, unless that is nearly all.
pub(crate) fn wide_values(CircuitId { kind, size }: CircuitId) -> Option<usize> {
    // All but a few come from Poseidon: a hash for each level of two trees, and one for ρ.
    let hashes = 2 * size.tree_arities().len() + 2;
    (kind == Kind::Snap).then(|| (snap::dimensions(size).challenge_count + 1) * hashes * PER_HASH)
}

/// More than the variables of one level of a Poseidon path.
const PER_HASH: usize = 560;

/// An upper estimate of the RAM that one request's witnesses take, or 0 for PoRep. It builds no
/// shape.
pub fn witness_bytes(circuit: CircuitId) -> u64 {
    /// More than the variables of one SHA-256 of two nodes.
    const PER_SHA256: usize = 46_000;
    /// A wide value has a position and a scalar, and every variable a bit.
    const WIDE_BYTES: usize = 37;
    let size = circuit.size;
    let post = |post_type: PoStType| {
        let slots = post_type.slots();
        slots.sector_count
            * (1 + slots.challenge_count * size.tree_arities().len())
            * PER_HASH
            * WIDE_BYTES
    };
    let bytes = match circuit.kind {
        Kind::PoRep => 0,
        Kind::WindowPoSt => post(PoStType::WindowV1_2(size)),
        Kind::WinningPoSt => post(PoStType::Winning(size)),
        Kind::Snap => {
            let snap = snap::dimensions(size);
            let sha256s = snap.challenge_count * snap::apex_height(size)
                + snap.apex_leaf_count
                + snap.partition_bit_len;
            // Vectors grow by doubling.
            2 * snap.partition_count
                * (sha256s * PER_SHA256 / 8 + wide_values(circuit).unwrap_or(0) * WIDE_BYTES)
        }
    };
    bytes as u64
}

fn post_shape<T: TreeR>(post_type: PoStType) -> Result<Shape> {
    let slots = post_type.slots();
    Ok(Shape::of_copies(
        &Sector::<T>::blank_circuit(&slots),
        slots.sector_count,
    )?)
}

pub(crate) fn post_witness(post_type: PoStType, slots: &[Slot], stop: Stop<'_>) -> Result<Witness> {
    for_tree!(post_type.size(), post_witness_in(post_type, slots, stop))
}

fn post_witness_in<T: TreeR>(
    post_type: PoStType,
    slots: &[Slot],
    stop: Stop<'_>,
) -> Result<Witness> {
    let path = |opening: &Opening| {
        let levels = opening.levels(post_type.size().tree_arities());
        levels
            .map(|(siblings, index)| (known(siblings), Some(index)))
            .collect::<Vec<_>>()
            .into()
    };
    let sector = |slot: &Slot| Sector::<T> {
        comm_r: Some(slot.comm_r),
        comm_c: Some(slot.comm_c),
        comm_r_last: Some(slot.comm_r_last),
        leafs: slot
            .openings
            .iter()
            .map(|opening| Some(opening.leaf))
            .collect(),
        paths: slot.openings.iter().map(path).collect(),
        // The circuit never reads it.
        id: None,
    };
    let sectors: Vec<_> = slots.iter().map(sector).collect();
    let sectors: Vec<_> = sectors.iter().collect();
    Ok(Witness::of_copies(
        &sectors,
        post_type.slots().sector_count,
        |&sector| sector,
        stop,
    )?)
}

fn snap_shape<T: TreeR>(size: SectorSize) -> Result<Shape> {
    // Each turn of the loop over challenges begins with this namespace.
    let begins_challenge = |name: &str| name.starts_with("get_challenge_high_bits");
    let circuit = EmptySectorUpdateCircuit::<T>::blank(snap::dimensions(size));
    Ok(Shape::of_loop(circuit, begins_challenge)?)
}

pub(crate) fn snap_witnesses(
    statement: &SnapStatement,
    partitions: &[snap::Partition],
    stop: Stop<'_>,
) -> Result<Vec<Witness>> {
    let partitions = partitions.par_iter().enumerate().with_max_len(1);
    partitions
        .map(|(k, partition)| {
            for_tree!(statement.size, snap_witness(statement, k, partition, stop))
        })
        .collect()
}

fn snap_witness<T: TreeR>(
    statement: &SnapStatement,
    k: usize,
    partition: &snap::Partition,
    stop: Stop<'_>,
) -> Result<Witness> {
    let size = statement.size;
    let path = |tree: Tree, opening: &Opening| {
        opening
            .levels(tree.arities(size))
            .map(|(siblings, _)| known(siblings))
            .collect()
    };
    let challenge = |snap::Challenge { old, data, new }: &snap::Challenge| ChallengeProof::<T> {
        leaf_r_old: Some(old.leaf),
        path_r_old: path(Tree::R, old),
        leaf_d_new: Some(data.leaf),
        path_d_new: path(Tree::D, data),
        leaf_r_new: Some(new.leaf),
        path_r_new: path(Tree::R, new),
        _tree_r: PhantomData,
    };
    let circuit = EmptySectorUpdateCircuit {
        pub_params: snap::dimensions(size),
        pub_inputs: statement.inputs(k),
        priv_inputs: PrivateInputs {
            comm_c: Some(partition.comm_c),
            root_r_old: Some(partition.root_r_old),
            root_r_new: Some(partition.root_r_new),
            apex_leafs: known(&partition.apex),
            challenge_proofs: partition.challenges.iter().map(challenge).collect(),
        },
    };
    Ok(Witness::of_until(circuit, stop)?)
}

fn known(values: &[Scalar]) -> Vec<Option<Scalar>> {
    values.iter().copied().map(Some).collect()
}
