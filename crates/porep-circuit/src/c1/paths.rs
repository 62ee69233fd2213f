//! Checks the Merkle paths of one C1.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use blstrs::Scalar;

use super::{
    Fault, Opened,
    json::{Bytes, MerkleProof},
};
use crate::{Opening, SectorSize, tree::Tree};

/// A tree, a height above the leaves, and a position at that height.
type Place = (Tree, usize, u64);

/// Checks paths from any number of threads. Paths meet on their way to the root, so each node's
/// hash is remembered with the children that gave it.
pub(super) struct Paths {
    size: SectorSize,
    hashed: Mutex<HashMap<Place, (Vec<Scalar>, Scalar)>>,
}

impl Paths {
    pub(super) fn new(size: SectorSize) -> Self {
        Self {
            size,
            hashed: Mutex::default(),
        }
    }

    /// Checks that `proof` leads from leaf `node` to its own root, and returns that root too.
    pub(super) fn check(
        &self,
        opened: Opened,
        proof: &MerkleProof,
        node: u64,
    ) -> Result<(Opening, Scalar), Fault> {
        let tree = match opened {
            Opened::Data => Tree::D,
            Opened::Replica => Tree::R,
            _ => Tree::C,
        };
        let arities = tree.arities(self.size);
        let (leaf, levels, root) = proof.parts();
        let levels_fit = (levels.iter().zip(arities))
            .all(|(level, &arity)| level.hashes.len() == arity - 1 && level.index < arity);
        if levels.len() != arities.len() || !levels_fit {
            return Err(Fault::PathShape(opened));
        }
        let index = (levels.iter().zip(arities).rev())
            .fold(0, |above, (level, arity)| above * arity + level.index);
        expect_node(opened, index as u64, node)?;

        let leaf = element(opened, leaf)?;
        let mut siblings = Vec::with_capacity(arities.iter().map(|arity| arity - 1).sum());
        let (mut value, mut position) = (leaf, node);
        for (height, level) in levels.iter().enumerate() {
            let mut children = elements(opened, &level.hashes)?;
            siblings.extend(&children);
            children.insert(level.index, value);
            position /= children.len() as u64;
            value = self.hash((tree, height, position), children);
        }
        if value.to_bytes_le() != *root {
            return Err(Fault::Path(opened));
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

pub(super) fn expect_node(opened: Opened, found: u64, expected: u64) -> Result<(), Fault> {
    if found != expected {
        return Err(Fault::WrongNode {
            opened,
            found,
            expected,
        });
    }
    Ok(())
}

fn element(opened: Opened, bytes: &Bytes) -> Result<Scalar, Fault> {
    Option::from(Scalar::from_bytes_le(bytes)).ok_or(Fault::NotCanonical(opened))
}

pub(super) fn elements(opened: Opened, values: &[Bytes]) -> Result<Vec<Scalar>, Fault> {
    values.iter().map(|bytes| element(opened, bytes)).collect()
}
