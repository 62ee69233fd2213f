//! Sector sizes, and the dimensions of the circuit that follow from each.

use std::{fmt, str::FromStr};

/// Bytes in a node, the sector's unit of labelling and of every tree.
pub const NODE_BYTES: u64 = 32;

/// Parents of a node in its own layer.
pub const DRG_PARENTS: usize = storage_proofs_core::drgraph::BASE_DEGREE;

/// Parents of a node in the layer before its own.
pub const EXPANDER_PARENTS: usize = storage_proofs_porep::stacked::EXP_DEGREE;

/// Labels hashed into each label: the node's parents, repeated until there are this many.
pub const HASHED_PARENTS: usize = storage_proofs_porep::stacked::TOTAL_PARENTS;

/// A sector size that Filecoin has keys for. All proof types of one size share one circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SectorSize {
    /// 2 KiB, for tests.
    KiB2,
    /// 8 MiB, for tests.
    MiB8,
    /// 512 MiB, for tests.
    MiB512,
    /// 32 GiB.
    GiB32,
    /// 64 GiB.
    GiB64,
}

impl SectorSize {
    /// Every size, smallest first, which is the order of Filecoin's proof numbers.
    pub const ALL: [Self; 5] = [
        Self::KiB2,
        Self::MiB8,
        Self::MiB512,
        Self::GiB32,
        Self::GiB64,
    ];

    /// The size of exactly `bytes` bytes, if there is one.
    pub fn from_bytes(bytes: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|size| size.bytes() == bytes)
    }

    /// Bytes in a sector.
    pub const fn bytes(self) -> u64 {
        match self {
            Self::KiB2 => 2 << 10,
            Self::MiB8 => 8 << 20,
            Self::MiB512 => 512 << 20,
            Self::GiB32 => 32 << 30,
            Self::GiB64 => 64 << 30,
        }
    }

    /// The size as Filecoin spells it in the names of proof types, such as `32GiB`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::KiB2 => "2KiB",
            Self::MiB8 => "8MiB",
            Self::MiB512 => "512MiB",
            Self::GiB32 => "32GiB",
            Self::GiB64 => "64GiB",
        }
    }

    /// Nodes in a layer, and leaves in each tree.
    pub const fn nodes(self) -> u64 {
        self.bytes() / NODE_BYTES
    }

    /// Layers of labels, which is the height of a column.
    pub const fn layers(self) -> usize {
        if self.is_production() { 11 } else { 2 }
    }

    /// Challenges in one partition.
    pub const fn challenges(self) -> usize {
        if self.is_production() { 18 } else { 2 }
    }

    /// Levels of tree D, the binary SHA-256 tree over the sector's data.
    pub const fn tree_d_depth(self) -> usize {
        self.nodes().ilog2() as usize
    }

    /// The arity of each level of the Poseidon trees C and R, from leaf to root.
    pub const fn tree_arities(self) -> &'static [usize] {
        match self {
            Self::KiB2 => &[8; 2],
            Self::MiB8 => &[8; 6],
            Self::MiB512 => &[8; 8],
            Self::GiB32 => &[8; 10],
            Self::GiB64 => &[8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 2],
        }
    }

    /// Whether mainnet accepts sectors of this size.
    pub const fn is_production(self) -> bool {
        matches!(self, Self::GiB32 | Self::GiB64)
    }
}

impl fmt::Display for SectorSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Text that names no [`SectorSize`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a sector size; use 2KiB, 8MiB, 512MiB, 32GiB or 64GiB")]
pub struct UnknownSectorSize(String);

impl FromStr for SectorSize {
    type Err = UnknownSectorSize;

    /// Reads a name such as `32GiB` or `32 gib`, or a number of bytes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let compact = text.replace(' ', "");
        Self::ALL
            .into_iter()
            .find(|size| {
                compact.eq_ignore_ascii_case(size.name()) || compact.parse() == Ok(size.bytes())
            })
            .ok_or_else(|| UnknownSectorSize(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_cover_the_sector() {
        for size in SectorSize::ALL {
            let leaves: usize = size.tree_arities().iter().product();
            assert_eq!(leaves as u64, size.nodes());
            assert_eq!(1 << size.tree_d_depth(), size.nodes());
        }
    }

    #[test]
    fn sizes_are_read_by_name_or_bytes() {
        for text in ["32GiB", "32 gib", "34359738368"] {
            assert_eq!(text.parse::<SectorSize>().unwrap(), SectorSize::GiB32);
        }
        assert!("32GB".parse::<SectorSize>().is_err());
    }
}
