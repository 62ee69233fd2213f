//! Checks the Merkle paths of one sector.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use blstrs::Scalar;

use super::{MerkleProof, Tree, proof::Bytes};
use crate::{Opening, SectorSize};

/// What is wrong with a Merkle path. The message continues "the path ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathFault {
    /// It does not have the levels and arities of its tree.
    #[error("does not have the shape of its tree")]
    Shape,
    /// It opens another leaf than the one called for.
    #[error("opens node {found}, but the challenge is node {expected}")]
    WrongNode {
        /// The node that it opens.
        found: u64,
        /// The node that it must open.
        expected: u64,
    },
    /// A value is not below the field's modulus.
    #[error("holds a value that is not a field element")]
    NotCanonical,
    /// The leaf and its siblings do not hash to the root given with them.
    #[error("does not lead to its root")]
    Root,
}

/// A tree, a height above the leaves, and a position at that height.
type Place = (Tree, usize, u64);

/// Checks paths from any number of threads. Paths meet on their way to the root, so each node's
/// hash is remembered with the children that gave it.
pub struct Paths {
    size: SectorSize,
    hashed: Mutex<HashMap<Place, (Vec<Scalar>, Scalar)>>,
}

impl Paths {
    /// A checker for the trees of one sector of this size.
    pub fn new(size: SectorSize) -> Self {
        Self {
            size,
            hashed: Mutex::default(),
        }
    }

    /// Checks that `proof` leads from leaf `node` to its own root, and returns that root too.
    pub fn check(
        &self,
        tree: Tree,
        proof: &MerkleProof,
        node: u64,
    ) -> Result<(Opening, Scalar), PathFault> {
        let arities = tree.arities(self.size);
        let (leaf, levels, root) = proof.parts();
        let levels_fit = (levels.iter().zip(arities))
            .all(|(level, &arity)| level.hashes.len() == arity - 1 && level.index < arity);
        if levels.len() != arities.len() || !levels_fit {
            return Err(PathFault::Shape);
        }
        let index = (levels.iter().zip(arities).rev())
            .fold(0, |above, (level, arity)| above * arity + level.index);
        if index as u64 != node {
            return Err(PathFault::WrongNode {
                found: index as u64,
                expected: node,
            });
        }

        let leaf = element(leaf)?;
        let mut siblings = Vec::with_capacity(arities.iter().map(|arity| arity - 1).sum());
        let (mut value, mut position) = (leaf, node);
        for (height, level) in levels.iter().enumerate() {
            let mut children = level
                .hashes
                .iter()
                .map(element)
                .collect::<Result<Vec<_>, _>>()?;
            siblings.extend(&children);
            children.insert(level.index, value);
            position /= children.len() as u64;
            value = self.hash((tree, height, position), children);
        }
        if value.to_bytes_le() != *root {
            return Err(PathFault::Root);
        }
        let opening = Opening {
            leaf,
            index: node,
            siblings,
        };
        Ok((opening, value))
    }

    fn hash(&self, place: Place, children: Vec<Scalar>) -> Scalar {
        let hashed = || self.hashed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, hash)) = hashed().get(&place)
            && *known == children
        {
            return *hash;
        }
        let hash = place.0.hash(&children);
        hashed().insert(place, (children, hash));
        hash
    }
}

fn element(bytes: &Bytes) -> Result<Scalar, PathFault> {
    Option::from(Scalar::from_bytes_le(bytes)).ok_or(PathFault::NotCanonical)
}
