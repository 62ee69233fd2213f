//! Valid C1 outputs of any size, without sealing.
//!
//! Interactive challenges depend on `replica_id` and the seed but not on `comm_r`, so they are
//! known before any label is. The challenged nodes are labelled honestly; their other parents get
//! random labels, and the unopened parts of trees C and R random hashes. Only tree D is complete,
//! because `comm_d` enters `replica_id`. Synthetic and non-interactive challenges depend on
//! `comm_r`, so those variants cannot be sampled.

use std::collections::BTreeMap;

use blstrs::Scalar;
use ff::Field;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{
    C1, Challenge, ChallengedNode, Column, Partition, ProofType, SectorIdentity, SectorSize,
    Statement, Variant, hash,
    merkle::{RepeatingTree, SparseTree, Tree},
};

/// Nodes after which a sample's random data repeats: 2 MiB.
const DATA_PERIOD: u64 = 1 << 16;

/// The recipe for a sample `V1_1` sector. Equal recipes give equal C1s.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The sector's size.
    pub size: SectorSize,
    /// Whether the data is all zeros, as in a committed-capacity (CC) sector, or random.
    pub empty: bool,
    /// Decides the data, the ticket, the challenges and all that is not computed honestly.
    pub seed: u64,
    /// Whose sector it is.
    pub identity: SectorIdentity,
}

impl Sample {
    /// The miner of a sample unless another is set, as in lotus-bench.
    pub const MINER: u64 = 1000;
    /// The number of a sample sector unless another is set.
    pub const SECTOR: u64 = 1;

    /// A sector of random data.
    pub fn new(size: SectorSize, seed: u64) -> Self {
        Self {
            size,
            empty: false,
            seed,
            identity: SectorIdentity::new(Self::MINER, Self::SECTOR),
        }
    }

    /// Builds the C1.
    pub fn generate(&self) -> C1 {
        let size = self.size;
        let rng = &mut ChaCha8Rng::seed_from_u64(self.seed);
        let data = if self.empty {
            vec![Scalar::ZERO]
        } else {
            let period = DATA_PERIOD.min(size.nodes());
            (0..period).map(|_| random_node(rng)).collect()
        };
        let tree_d =
            RepeatingTree::new(Tree::D, size, 0, data.len().ilog2(), |at| data[at as usize]);

        let proof_type = ProofType {
            size,
            variant: Variant::V1_1,
        };
        let (comm_d, ticket) = (tree_d.root(), rng.r#gen());
        let replica_id = self.identity.replica_id(proof_type, &ticket, comm_d);
        let mut statement = Statement {
            proof_type,
            replica_id,
            comm_d,
            comm_r: Scalar::ZERO,
            seed: rng.r#gen(),
            ticket,
        };
        let challenges = statement.challenges();
        let challenged = challenges.iter().flatten().map(|c| (c.node, c)).collect();

        let columns = label_columns(&statement, &challenged, rng);
        let column_hashes = columns
            .par_iter()
            .map(|(&node, labels)| (node, hash::poseidon(labels)));
        let tree_c = SparseTree::new(Tree::C, size, column_hashes.collect(), rng);
        let encode = |&node| (node, tree_d.leaf(node) + columns[&node][size.layers() - 1]);
        let tree_r = SparseTree::new(Tree::R, size, challenged.keys().map(encode).collect(), rng);
        statement.comm_r = hash::poseidon(&[tree_c.root(), tree_r.root()]);

        let column = |node| Column {
            labels: columns[&node].clone(),
            opening: tree_c.open(node),
        };
        let open = |c: &ChallengedNode| Challenge {
            node: c.node,
            data: tree_d.open(c.node),
            replica: tree_r.open(c.node),
            column_path: tree_c.open(c.node),
            drg_parents: c.drg_parents.map(column).into(),
            expander_parents: c.expander_parents.map(column).into(),
        };
        let partitions = challenges.iter().map(|nodes| Partition {
            replica_id,
            comm_d,
            comm_r: statement.comm_r,
            comm_c: tree_c.root(),
            comm_r_last: tree_r.root(),
            challenges: nodes.iter().map(open).collect(),
        });
        C1 {
            partitions: partitions.collect(),
            statement,
            sector_number: None,
        }
    }
}

/// 254 random bits, as in a node of data or a label.
fn random_node(rng: &mut ChaCha8Rng) -> Scalar {
    hash::truncate(rng.r#gen())
}

/// The column of every challenged node and every parent of one.
fn label_columns(
    statement: &Statement,
    challenged: &BTreeMap<u64, &ChallengedNode>,
    rng: &mut ChaCha8Rng,
) -> BTreeMap<u64, Vec<Scalar>> {
    let layers = statement.proof_type.size.layers();
    let mut columns: BTreeMap<u64, Vec<Scalar>> = challenged
        .values()
        .flat_map(|c| c.parents().chain([c.node]))
        .map(|node| (node, (0..layers).map(|_| random_node(rng)).collect()))
        .collect();
    // One challenged node may be another's parent, so go in the order of sealing.
    for layer in 1..=layers {
        for (&node, c) in challenged {
            let parents = hash::hashed_parents(
                layer,
                c.drg_parents.iter().map(|parent| &columns[parent][..]),
                c.expander_parents.iter().map(|parent| &columns[parent][..]),
            );
            let label = hash::label(statement.replica_id, layer, node, &parents);
            (columns.entry(node)).and_modify(|labels| labels[layer - 1] = label);
        }
    }
    columns
}
