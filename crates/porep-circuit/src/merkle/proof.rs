//! Upstream's `MerkleProof`, field for field, for JSON and bincode. Its own type hides its fields.

use blstrs::Scalar;
use serde::{Deserialize, Serialize};

use super::Tree;
use crate::{Opening, SectorSize};

/// A field element, little-endian, that may not be canonical.
pub(super) type Bytes = [u8; 32];

/// A path as it is serialised, unchecked. [`Paths`](super::Paths) turns it into an [`Opening`].
#[derive(Serialize, Deserialize)]
pub struct MerkleProof {
    data: ProofData,
}

#[derive(Serialize, Deserialize)]
enum ProofData {
    Single {
        root: Bytes,
        leaf: Bytes,
        path: Path,
    },
    Sub {
        base_proof: Path,
        sub_proof: Path,
        root: Bytes,
        leaf: Bytes,
    },
    Top {
        base_proof: Path,
        sub_proof: Path,
        top_proof: Path,
        root: Bytes,
        leaf: Bytes,
    },
}

#[derive(Serialize, Deserialize)]
struct Path {
    path: Vec<Level>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Level {
    pub hashes: Vec<Bytes>,
    pub index: usize,
}

impl MerkleProof {
    /// The proof that `opening`, which has the dimensions of this tree, leads to `root`.
    pub fn new(tree: Tree, size: SectorSize, opening: &Opening, root: Scalar) -> Self {
        let levels = opening
            .levels(tree.arities(size))
            .map(|(siblings, index)| Level {
                hashes: siblings.iter().map(Scalar::to_bytes_le).collect(),
                index,
            });
        let (leaf, root) = (opening.leaf.to_bytes_le(), root.to_bytes_le());
        Self::of_levels(leaf, levels.collect(), tree.joining_levels(size), root)
    }

    /// A proof whose top `joining` levels, at most two, are each listed apart.
    fn of_levels(leaf: Bytes, mut levels: Vec<Level>, joining: usize, root: Bytes) -> Self {
        let mut top_level = || Path {
            path: levels.split_off(levels.len() - 1),
        };
        let data = match joining {
            0 => ProofData::Single {
                path: Path { path: levels },
                root,
                leaf,
            },
            1 => ProofData::Sub {
                sub_proof: top_level(),
                base_proof: Path { path: levels },
                root,
                leaf,
            },
            _ => ProofData::Top {
                top_proof: top_level(),
                sub_proof: top_level(),
                base_proof: Path { path: levels },
                root,
                leaf,
            },
        };
        Self { data }
    }

    /// The leaf, all levels from there upwards, and the root.
    pub(super) fn parts(&self) -> (&Bytes, Vec<&Level>, &Bytes) {
        let (leaf, paths, root) = match &self.data {
            ProofData::Single { root, leaf, path } => (leaf, vec![path], root),
            ProofData::Sub {
                base_proof,
                sub_proof,
                root,
                leaf,
            } => (leaf, vec![base_proof, sub_proof], root),
            ProofData::Top {
                base_proof,
                sub_proof,
                top_proof,
                root,
                leaf,
            } => (leaf, vec![base_proof, sub_proof, top_proof], root),
        };
        let levels = paths.into_iter().flat_map(|path| &path.path).collect();
        (leaf, levels, root)
    }
}
