//! Valid requests of any size, without sealing.
//!
//! Snap's challenges depend on its commitments, so its three trees are complete, over data that
//! repeats. PoSt's do not, so each sector's tree is random wherever it is not opened.

use std::collections::BTreeMap;

use blstrs::Scalar;
use ff::Field;
use porep_circuit::merkle::{self, MerkleProof, RepeatingTree, SparseTree, Tree};
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{RngCore, SeedableRng},
};
use rayon::prelude::*;

use crate::{
    CircuitId, Error, Kind, PoStStatement, PoStType, Request, Result, SectorSize, SnapStatement,
    snap, vanilla,
};

/// Snap's data and old replica repeat after 2^this nodes.
const LOG_PERIOD: u32 = 6;

/// A recipe for a request. Equal recipes give equal requests.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Any circuit but PoRep's.
    pub circuit: CircuitId,
    /// Decides all the data.
    pub seed: u64,
    /// WindowPoSt: how many sectors, if not a full partition.
    pub sectors: Option<usize>,
    /// WindowPoSt: the partition's place in its proof.
    pub partition_index: u32,
    /// WindowPoSt: the type V1, in place of V1_2.
    pub v1: bool,
}

impl Sample {
    /// The recipe for a request as the network makes them today, with WindowPoSt's partition full.
    pub fn new(circuit: CircuitId, seed: u64) -> Self {
        Self {
            circuit,
            seed,
            sectors: None,
            partition_index: 0,
            v1: false,
        }
    }

    /// Builds the request.
    pub fn generate(&self) -> Result<Request> {
        let size = self.circuit.size;
        let request = match self.circuit.kind {
            Kind::PoRep => return Err(Error::PoRep),
            Kind::Snap => self.snap(size),
            Kind::WinningPoSt => self.post(PoStType::Winning(size), None, 0)?,
            Kind::WindowPoSt => {
                let of_size = if self.v1 {
                    PoStType::WindowV1
                } else {
                    PoStType::WindowV1_2
                };
                self.post(of_size(size), self.sectors, self.partition_index)?
            }
        };
        Ok(Request {
            sector_size: size.bytes(),
            ..request
        })
    }

    fn rng(&self, stream: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        rng
    }

    fn post(
        &self,
        post_type: PoStType,
        sectors: Option<usize>,
        partition_index: u32,
    ) -> Result<Request> {
        let (circuit, size, most) = (
            self.circuit,
            post_type.size(),
            post_type.config().sector_count,
        );
        let found = sectors.unwrap_or(most);
        if !(1..=most).contains(&found) {
            return Err(Error::ProofCount {
                circuit,
                least: 1,
                most,
                found,
            });
        }
        let randomness = below_2_254(&mut self.rng(0));
        let statement = PoStStatement {
            post_type,
            randomness,
            partition_index,
            sectors: Vec::new(),
        };
        let sector = |place: usize| {
            let sector_id = u64::from(partition_index) * most as u64 + place as u64 + 1;
            let rng = &mut self.rng(sector_id);
            let challenges = statement.challenges(sector_id, place);
            let leaves: BTreeMap<_, _> = challenges
                .iter()
                .map(|&node| (node, Scalar::random(&mut *rng)))
                .collect();
            let (tree, comm_c) = (
                SparseTree::new(Tree::R, size, leaves, rng),
                Scalar::random(rng),
            );
            let path = |&node| MerkleProof::new(Tree::R, size, &tree.open(node), tree.root());
            vanilla::encode(&vanilla::PoSt {
                sector_id,
                comm_r: merkle::comm_r(comm_c, tree.root()).to_bytes_le(),
                sectors: vec![vanilla::PoStSector {
                    inclusion_proofs: challenges.iter().map(path).collect(),
                    comm_c: comm_c.to_bytes_le(),
                    comm_r_last: tree.root().to_bytes_le(),
                }],
            })
        };
        Ok(Request {
            vanilla_proofs: (0..found).into_par_iter().map(sector).collect(),
            randomness: randomness.to_bytes_le().into(),
            partition_index,
            ..Request::new(circuit.kind, post_type.number())
        })
    }

    fn snap(&self, size: SectorSize) -> Request {
        let rng = &mut self.rng(0);
        let mut repeating = |tree| {
            let period: Vec<_> = (0..1 << LOG_PERIOD).map(|_| below_2_254(rng)).collect();
            RepeatingTree::new(tree, size, 0, LOG_PERIOD, |node| period[node as usize])
        };
        let (old, data) = (repeating(Tree::R), repeating(Tree::D));
        let comm_c = Scalar::random(rng);
        let (comm_r_old, comm_d_new) = (merkle::comm_r(comm_c, old.root()), data.root());
        // The new replica repeats wherever ρ is the same.
        let encode = snap::encoder(size, comm_r_old, comm_d_new);
        let new = RepeatingTree::new(
            Tree::R,
            size,
            snap::high_bits(size) as u32,
            LOG_PERIOD,
            |node| encode(node, old.leaf(node), data.leaf(node)),
        );
        let comm_r_new = merkle::comm_r(comm_c, new.root());

        let statement = SnapStatement {
            size,
            comm_r_old,
            comm_r_new,
            comm_d_new,
        };
        let path = |kind, tree: &RepeatingTree, node| {
            MerkleProof::new(kind, size, &tree.open(node), tree.root())
        };
        let challenge = |node| vanilla::SnapChallenge {
            proof_r_old: path(Tree::R, &old, node),
            proof_d_new: path(Tree::D, &data, node),
            proof_r_new: path(Tree::R, &new, node),
        };
        let (height, width) = (
            snap::apex_height(size),
            snap::dimensions(size).apex_leaf_count,
        );
        let partition = |k: usize| {
            let apex =
                (k * width..(k + 1) * width).map(|at| data.node(height, at as u64).to_bytes_le());
            vanilla::encode(&vanilla::Snap {
                comm_c: comm_c.to_bytes_le(),
                apex_leafs: apex.collect(),
                challenge_proofs: statement.challenges(k).map(challenge).collect(),
            })
        };
        Request {
            vanilla_proofs: (0..statement.partitions()).map(partition).collect(),
            comm_r_old: comm_r_old.to_bytes_le().into(),
            comm_r_new: comm_r_new.to_bytes_le().into(),
            comm_d_new: comm_d_new.to_bytes_le().into(),
            ..Request::new(Kind::Snap, size as u64)
        }
    }
}

/// A number of 254 bits, as the chain's randomness and padded data are.
fn below_2_254(rng: &mut ChaCha8Rng) -> Scalar {
    let limbs = [0, 0, 0, 2].map(|spare| rng.next_u64() >> spare);
    Scalar::from_u64s_le(&limbs).expect("the modulus exceeds 2^254")
}
