//! The entry point of `filecoin-proofs-api`, without a dependency on that crate.

use std::sync::OnceLock;

use porep_circuit::{C1, SectorIdentity};
use serde::{Deserialize, Serialize};

use crate::{Backend, KeyStore, Prover, Result, all_gpus, check_identity};

/// The result of C2, with the field and the serialised form of upstream's type of this name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealCommitPhase2Output {
    /// The verified proof: 192 bytes for each partition, or a non-interactive sector's aggregate.
    pub proof: Vec<u8>,
}

/// Stands in for `filecoin_proofs_api::seal::seal_commit_phase2`, and takes its
/// `SealCommitPhase1Output`, `ProverId` and `SectorId` as they are.
///
/// It proves on all GPUs with Filecoin's keys from [`KeyStore::default_directory`], and keeps the
/// key loaded for the life of the process. Without a GPU it fails. For any other choice, use
/// [`Prover::seal_commit_phase2`].
pub fn seal_commit_phase2(
    phase1_output: impl Serialize,
    prover_id: [u8; 32],
    sector_id: impl Into<u64>,
) -> Result<SealCommitPhase2Output> {
    static PROVER: OnceLock<Prover> = OnceLock::new();
    let prover = match PROVER.get() {
        Some(prover) => prover,
        None => {
            let backend = Backend::Gpu(all_gpus()?);
            let keys = KeyStore::new(KeyStore::default_directory());
            PROVER.get_or_init(|| Prover::new(backend, keys))
        }
    };
    prover.seal_commit_phase2(phase1_output, prover_id, sector_id)
}

impl Prover {
    /// As [`seal_commit_phase2`], with this prover's back end and keys.
    pub fn seal_commit_phase2(
        &self,
        phase1_output: impl Serialize,
        prover_id: [u8; 32],
        sector_id: impl Into<u64>,
    ) -> Result<SealCommitPhase2Output> {
        let c1 = C1::from_api_output(&phase1_output)?;
        let sector = sector_id.into();
        check_identity(c1.statement(), &SectorIdentity { prover_id, sector })?;
        let proof = self.prove(c1, |_| ())?.bytes;
        Ok(SealCommitPhase2Output { proof })
    }
}
