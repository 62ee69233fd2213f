//! Filecoin's Stacked DRG circuit, its witness, C1 input and sample sectors.

mod partition;
mod sector;

pub use partition::{Challenge, Column, Opening, Partition};
pub use sector::{
    DRG_PARENTS, EXPANDER_PARENTS, HASHED_PARENTS, NODE_BYTES, SectorSize, UnknownSectorSize,
};
