//! The names of Filecoin's circuits. Each has one key.

use std::{fmt, str::FromStr};

use porep_circuit::SectorSize;

/// What a proof shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A sector was sealed.
    PoRep,
    /// An empty sector was updated with data (SnapDeals).
    Snap,
    /// A partition's sectors are still stored.
    WindowPoSt,
    /// The sector that won a block is still stored.
    WinningPoSt,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::PoRep, Self::Snap, Self::WindowPoSt, Self::WinningPoSt];

    /// The kind's part of a [`CircuitId`]'s name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::PoRep => "porep",
            Self::Snap => "snap",
            Self::WindowPoSt => "wpost",
            Self::WinningPoSt => "winning",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Text that names no [`Kind`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a kind of proof; use porep, snap, wpost or winning")]
pub struct UnknownKind(String);

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |kind: &Self| text.eq_ignore_ascii_case(kind.name());
        (Self::ALL.into_iter().find(named)).ok_or_else(|| UnknownKind(excerpt(text)))
    }
}

/// One circuit, and so one key. It is written as cuzk writes it: `porep-32g`, `wpost-2k`.
///
/// A bare [`SectorSize`] converts to the PoRep circuit of that size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CircuitId {
    /// What it proves.
    pub kind: Kind,
    /// The size of its sectors.
    pub size: SectorSize,
}

impl CircuitId {
    /// The circuit of this kind and size.
    pub const fn new(kind: Kind, size: SectorSize) -> Self {
        Self { kind, size }
    }

    /// All twenty circuits.
    pub fn all() -> impl Iterator<Item = Self> {
        let sizes = |kind| SectorSize::ALL.map(|size| Self { kind, size });
        Kind::ALL.into_iter().flat_map(sizes)
    }
}

impl From<SectorSize> for CircuitId {
    fn from(size: SectorSize) -> Self {
        Self::new(Kind::PoRep, size)
    }
}

impl fmt::Display for CircuitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.size.name().trim_end_matches("iB").to_lowercase();
        f.pad(&format!("{}-{size}", self.kind))
    }
}

/// Text that names no [`CircuitId`].
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a circuit; join porep, snap, wpost or winning to 2k, 8m, 512m, 32g or 64g, \
     as in porep-32g"
)]
pub struct UnknownCircuit(String);

impl FromStr for CircuitId {
    type Err = UnknownCircuit;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |circuit: &Self| text.eq_ignore_ascii_case(&circuit.to_string());
        (Self::all().find(named)).ok_or_else(|| UnknownCircuit(excerpt(text)))
    }
}

fn excerpt(text: &str) -> String {
    text.chars().take(80).collect()
}
