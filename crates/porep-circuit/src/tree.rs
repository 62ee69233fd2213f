//! The three Merkle trees of a sealed sector.

use blstrs::Scalar;

use crate::{SectorSize, hash};

/// One of the trees that a C1 opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tree {
    /// Over the data.
    D,
    /// Over the hashes of the columns.
    C,
    /// Over the replica.
    R,
}

impl Tree {
    /// Each level's arity, from leaf to root.
    pub(crate) fn arities(self, size: SectorSize) -> &'static [usize] {
        match self {
            Self::D => &[2; 64][..size.tree_d_depth()],
            Self::C | Self::R => size.tree_arities(),
        }
    }

    /// How many of the top levels join separately stored trees. A C1 lists these levels apart.
    pub(crate) fn joining_levels(self, size: SectorSize) -> usize {
        match (self, size) {
            (Self::C | Self::R, SectorSize::GiB32) => 1,
            (Self::C | Self::R, SectorSize::GiB64) => 2,
            _ => 0,
        }
    }

    /// A node, from its children.
    pub(crate) fn hash(self, children: &[Scalar]) -> Scalar {
        match self {
            Self::D => hash::tree_d_node(children),
            Self::C | Self::R => hash::poseidon(children),
        }
    }
}
