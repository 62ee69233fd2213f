//! The hashes of the sector's three trees, and paths in them.

use std::sync::LazyLock;

use filecoin_hashers::{POSEIDON_CONSTANTS_2, POSEIDON_CONSTANTS_8, POSEIDON_CONSTANTS_11};
use r1cs_synth::gadgets::merkle::{self, Path};
use r1cs_synth::gadgets::{Num, Poseidon, sha256};
use r1cs_synth::{Builder, Error};

use crate::{Opening, SectorSize};

/// Poseidon of a column, or of a node's children in tree C or R.
pub(super) fn poseidon<B: Builder>(
    cs: &mut B,
    preimage: &[Num<B::Wire>],
) -> Result<Num<B::Wire>, Error> {
    static OF_2: LazyLock<Poseidon> = LazyLock::new(|| Poseidon::new(&*POSEIDON_CONSTANTS_2));
    static OF_8: LazyLock<Poseidon> = LazyLock::new(|| Poseidon::new(&*POSEIDON_CONSTANTS_8));
    static OF_11: LazyLock<Poseidon> = LazyLock::new(|| Poseidon::new(&*POSEIDON_CONSTANTS_11));
    match preimage.len() {
        2 => OF_2.hash(cs, preimage),
        8 => OF_8.hash(cs, preimage),
        _ => OF_11.hash(cs, preimage),
    }
}

/// A kind of Merkle tree over a sector's nodes.
#[derive(Clone, Copy)]
pub(super) enum Tree {
    /// Tree D: binary, with SHA-256.
    Data(SectorSize),
    /// Trees C and R.
    Poseidon(SectorSize),
}

impl Tree {
    pub fn arities(self) -> &'static [usize] {
        match self {
            Self::Data(size) => &[2; 64][..size.tree_d_depth()],
            Self::Poseidon(size) => size.tree_arities(),
        }
    }

    pub fn path(self, opening: &Opening) -> Path<'_> {
        Path {
            arities: self.arities(),
            index: opening.index,
            siblings: &opening.siblings,
        }
    }

    /// Constrains `leaf` to lie under `root` by the opening's path, and publishes its position.
    pub fn enforce_inclusion<B: Builder>(
        self,
        cs: &mut B,
        leaf: Num<B::Wire>,
        opening: &Opening,
        root: &Num<B::Wire>,
    ) -> Result<(), Error> {
        merkle::enforce_inclusion(
            cs,
            leaf,
            self.path(opening),
            root,
            |cs, children| match self {
                Self::Data(_) => Ok(sha256::hash_numbers(cs, children)),
                Self::Poseidon(_) => poseidon(cs, children),
            },
        )
    }
}
