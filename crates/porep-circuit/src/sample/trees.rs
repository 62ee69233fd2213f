//! Merkle trees over 2^31 leaves that take thousands of hashes to build.

use std::collections::{BTreeMap, BTreeSet};

use blstrs::Scalar;
use ff::Field;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{Opening, SectorSize, tree::Tree};

/// The opening of leaf `index` in a tree whose nodes `node` gives by height and position.
fn open(arities: &[usize], index: u64, node: impl Fn(usize, u64) -> Scalar) -> Opening {
    let mut siblings = Vec::new();
    let mut position = index;
    for (height, &arity) in arities.iter().enumerate() {
        let parent = position / arity as u64;
        let others = children(parent, arity).filter(|&child| child != position);
        siblings.extend(others.map(|child| node(height, child)));
        position = parent;
    }
    Opening {
        leaf: node(0, index),
        index,
        siblings,
    }
}

fn children(parent: u64, arity: usize) -> std::ops::Range<u64> {
    parent * arity as u64..(parent + 1) * arity as u64
}

/// Tree D over data that repeats. Each level repeats too, and one period of it is stored.
pub(super) struct RepeatingTree {
    size: SectorSize,
    levels: Vec<Vec<Scalar>>,
}

impl RepeatingTree {
    /// `period` has a power of two of nodes.
    pub(super) fn new(size: SectorSize, period: Vec<Scalar>) -> Self {
        let mut levels = vec![period];
        for height in 0..size.tree_d_depth() {
            let above = match &levels[height][..] {
                &[only] => vec![Tree::D.hash(&[only, only])],
                nodes => nodes.par_chunks(2).map(|pair| Tree::D.hash(pair)).collect(),
            };
            levels.push(above);
        }
        Self { size, levels }
    }

    fn node(&self, height: usize, position: u64) -> Scalar {
        let period = &self.levels[height];
        period[position as usize % period.len()]
    }

    pub(super) fn leaf(&self, index: u64) -> Scalar {
        self.node(0, index)
    }

    pub(super) fn root(&self) -> Scalar {
        self.node(self.levels.len() - 1, 0)
    }

    pub(super) fn open(&self, index: u64) -> Opening {
        let arities = Tree::D.arities(self.size);
        open(arities, index, |height, at| self.node(height, at))
    }
}

/// A tree of which only some leaves can be opened. Nodes with none of those below them are random.
pub(super) struct SparseTree {
    arities: &'static [usize],
    levels: Vec<BTreeMap<u64, Scalar>>,
}

impl SparseTree {
    pub(super) fn new(
        tree: Tree,
        size: SectorSize,
        leaves: BTreeMap<u64, Scalar>,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let arities = tree.arities(size);
        let mut levels = vec![leaves];
        for (height, &arity) in arities.iter().enumerate() {
            let level = &mut levels[height];
            let parents: BTreeSet<_> = level.keys().map(|at| at / arity as u64).collect();
            let mut node = |at| *level.entry(at).or_insert_with(|| Scalar::random(&mut *rng));
            let families: Vec<(u64, Vec<Scalar>)> = parents
                .into_iter()
                .map(|parent| (parent, children(parent, arity).map(&mut node).collect()))
                .collect();
            let above = families
                .par_iter()
                .map(|(parent, children)| (*parent, tree.hash(children)));
            levels.push(above.collect());
        }
        Self { arities, levels }
    }

    pub(super) fn root(&self) -> Scalar {
        self.levels[self.arities.len()][&0]
    }

    /// Opens one of the leaves that the tree was built from.
    pub(super) fn open(&self, index: u64) -> Opening {
        open(self.arities, index, |height, at| self.levels[height][&at])
    }
}
