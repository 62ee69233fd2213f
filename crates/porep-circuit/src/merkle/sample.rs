//! Merkle trees over 2^31 leaves that take thousands of hashes to build.

use std::collections::{BTreeMap, BTreeSet};

use blstrs::Scalar;
use ff::Field;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::Tree;
use crate::{Opening, SectorSize};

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

/// A complete tree whose leaves fall into equal regions, and repeat within each. Every level is
/// then of that form too, and one period of each of its regions is stored.
pub struct RepeatingTree {
    arities: &'static [usize],
    levels: Vec<Periods>,
}

/// One level of a [`RepeatingTree`].
struct Periods {
    /// The nodes in a region, and in its period. Both are powers of two.
    region: u64,
    period: u64,
    nodes: Vec<Scalar>,
}

impl Periods {
    fn new(width: u64, region: u64, period: u64, node: impl Fn(u64) -> Scalar + Sync) -> Self {
        let stored = (0..width / region * period).into_par_iter();
        let nodes = stored.map(|i| node(i / period * region + i % period));
        Self {
            region,
            period,
            nodes: nodes.collect(),
        }
    }

    fn node(&self, position: u64) -> Scalar {
        self.nodes[(position / self.region * self.period + position % self.period) as usize]
    }
}

impl RepeatingTree {
    /// A tree of `2^log_regions` regions with a period of `2^log_period` leaves, or as near as the
    /// sector has room for. `leaf` is asked for the first period of each region, by position.
    pub fn new(
        tree: Tree,
        size: SectorSize,
        log_regions: u32,
        log_period: u32,
        leaf: impl Fn(u64) -> Scalar + Sync,
    ) -> Self {
        let (arities, mut width) = (tree.arities(size), size.nodes());
        let region = width.unbounded_shr(log_regions).max(1);
        let period = 1 << log_period.min(region.ilog2());
        let mut levels = vec![Periods::new(width, region, period, leaf)];
        for (height, &arity) in arities.iter().enumerate() {
            let below = &levels[height];
            let narrowed = |nodes: u64| nodes.div_ceil(arity as u64);
            let node = |at| {
                tree.hash(
                    &children(at, arity)
                        .map(|child| below.node(child))
                        .collect::<Vec<_>>(),
                )
            };
            width = narrowed(width);
            let above = Periods::new(width, narrowed(below.region), narrowed(below.period), node);
            levels.push(above);
        }
        Self { arities, levels }
    }

    /// A node, by its height above the leaves and its position. Like indexing, it panics outside
    /// the tree.
    pub fn node(&self, height: usize, position: u64) -> Scalar {
        self.levels[height].node(position)
    }

    /// The node at height 0.
    pub fn leaf(&self, index: u64) -> Scalar {
        self.node(0, index)
    }

    /// The root.
    pub fn root(&self) -> Scalar {
        self.node(self.arities.len(), 0)
    }

    /// Opens a leaf. Like indexing, it panics past the last one.
    pub fn open(&self, index: u64) -> Opening {
        open(self.arities, index, |height, at| self.node(height, at))
    }
}

/// A tree of which only some leaves can be opened. Nodes with none of those below them are random.
pub struct SparseTree {
    arities: &'static [usize],
    levels: Vec<BTreeMap<u64, Scalar>>,
}

impl SparseTree {
    /// A tree with these leaves, by position: at least one, and all within the sector.
    pub fn new(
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

    /// The root.
    pub fn root(&self) -> Scalar {
        self.levels[self.arities.len()][&0]
    }

    /// Opens one of the leaves that the tree was built from. Like indexing, it panics on others.
    pub fn open(&self, index: u64) -> Opening {
        open(self.arities, index, |height, at| self.levels[height][&at])
    }
}
