//! Filecoin's registered seal proofs: four variants in each of five sizes.

use std::{fmt, str::FromStr};

use filecoin_proofs::PoRepConfig;
use storage_proofs_core::api_version::{ApiFeature, ApiVersion};

use crate::SectorSize;

/// How a sector's graph is built and its challenges are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// The first interactive proof.
    V1,
    /// The interactive proof with the corrected graph.
    V1_1,
    /// Challenges are picked from a set that depends on `comm_r`.
    Synthetic,
    /// Challenges depend on `comm_r` alone; the partitions' proofs are aggregated.
    NonInteractive,
}

impl Variant {
    /// Every variant, in the order of Filecoin's proof numbers.
    pub const ALL: [Self; 4] = [Self::V1, Self::V1_1, Self::Synthetic, Self::NonInteractive];

    const fn suffix(self) -> &'static str {
        match self {
            Self::V1 => "V1",
            Self::V1_1 => "V1_1",
            Self::Synthetic => "V1_1_Feat_SyntheticPoRep",
            Self::NonInteractive => "V1_2_Feat_NonInteractivePoRep",
        }
    }
}

/// A registered seal proof, such as `StackedDrg32GiBV1_1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProofType {
    /// The sector's size, which alone decides the circuit and its keys.
    pub size: SectorSize,
    /// The graph and the challenges.
    pub variant: Variant,
}

impl ProofType {
    /// All twenty types, in the order of their numbers.
    pub fn all() -> impl Iterator<Item = Self> {
        Variant::ALL
            .into_iter()
            .flat_map(|variant| SectorSize::ALL.map(|size| Self { size, variant }))
    }

    /// The type's number on the chain.
    pub const fn number(self) -> u64 {
        self.variant as u64 * SectorSize::ALL.len() as u64 + self.size as u64
    }

    /// The value that seeds the graph and enters `replica_id`: the number, padded with zeros.
    pub fn porep_id(self) -> [u8; 32] {
        let mut id = [0; 32];
        id[..8].copy_from_slice(&self.number().to_le_bytes());
        id
    }

    /// Groth16 proofs for one sector.
    pub fn partitions(self) -> usize {
        self.config().partitions.into()
    }

    /// The type as `filecoin-proofs` describes it.
    pub fn config(self) -> PoRepConfig {
        let (version, features) = match self.variant {
            Variant::V1 => (ApiVersion::V1_0_0, vec![]),
            Variant::V1_1 => (ApiVersion::V1_1_0, vec![]),
            Variant::Synthetic => (ApiVersion::V1_2_0, vec![ApiFeature::SyntheticPoRep]),
            Variant::NonInteractive => (ApiVersion::V1_2_0, vec![ApiFeature::NonInteractivePoRep]),
        };
        PoRepConfig::new_groth16_with_features(
            self.size.bytes(),
            self.porep_id(),
            version,
            features,
        )
        .expect("a lone feature conflicts with none")
    }
}

impl fmt::Display for ProofType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StackedDrg{}{}", self.size, self.variant.suffix())
    }
}

/// Text that names no [`ProofType`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a seal proof type; one such is StackedDrg32GiBV1_1")]
pub struct UnknownProofType(String);

impl FromStr for ProofType {
    type Err = UnknownProofType;

    /// Reads the name that Rust gives a type, or the one that Go does.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.replace("_NiPoRep", "_NonInteractivePoRep");
        Self::all()
            .find(|proof_type| proof_type.to_string() == name)
            .ok_or_else(|| UnknownProofType(text.chars().take(80).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_are_the_chains() {
        for (name, number, partitions) in [
            ("StackedDrg2KiBV1", 0, 1),
            ("StackedDrg32GiBV1_1", 8, 10),
            ("StackedDrg64GiBV1_1_Feat_SyntheticPoRep", 14, 10),
            ("StackedDrg8MiBV1_2_Feat_NonInteractivePoRep", 16, 13),
            ("StackedDrg32GiBV1_2_Feat_NiPoRep", 18, 126),
        ] {
            let proof_type: ProofType = name.parse().unwrap();
            assert_eq!(proof_type.number(), number);
            assert_eq!(proof_type.partitions(), partitions);
        }
    }

    #[test]
    fn dimensions_are_upstreams() {
        for proof_type in ProofType::all() {
            let setup = filecoin_proofs::parameters::setup_params(&proof_type.config()).unwrap();
            let size = proof_type.size;
            assert_eq!(setup.nodes as u64, size.nodes());
            assert_eq!(setup.num_layers, size.layers());
            assert_eq!(
                setup.challenges.num_challenges_per_partition(),
                size.challenges()
            );
        }
    }
}
