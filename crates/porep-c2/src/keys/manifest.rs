//! Filecoin's list of its key files and their digests.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::{Arc, LazyLock},
};

use storage_proofs_core::parameter_cache::{
    PARAMETERS, PARAMETERS_DATA, ParameterMap, SRS_PARAMETERS_DATA,
};

use super::{CircuitId, Kind};
use crate::{Error, Progress, Result};

/// The digests of the keys that are trusted, by file name.
#[derive(Clone, Debug)]
pub struct Manifest(Arc<ParameterMap>);

impl Manifest {
    /// The manifests of keys and of the `.srs` that Filecoin's own crates carry.
    pub fn filecoin() -> Self {
        static BOTH: LazyLock<Manifest> = LazyLock::new(|| {
            let entries = |json| {
                serde_json::from_str::<ParameterMap>(json)
                    .expect("upstream's manifests are well formed")
            };
            Manifest(Arc::new(
                [PARAMETERS_DATA, SRS_PARAMETERS_DATA]
                    .into_iter()
                    .flat_map(entries)
                    .collect(),
            ))
        });
        BOTH.clone()
    }

    /// Another manifest in the form of Filecoin's `parameters.json`.
    pub fn from_json(json: &str) -> Result<Self> {
        let entries = serde_json::from_str(json).map_err(|e| Error::Manifest(Arc::new(e)))?;
        Ok(Self(Arc::new(entries)))
    }

    /// A file's digest as manifests give it: the first 16 bytes of its BLAKE2b-512, in hex.
    pub fn digest_of(path: &Path, mut progress: impl FnMut(Progress)) -> Result<String> {
        const STEP: u64 = 64 << 20;
        let mut hash = || {
            let file = File::open(path)?;
            let (mut done, total) = (0, file.metadata()?.len());
            let mut reader = io::BufReader::with_capacity(1 << 20, file);
            let mut state = blake2b_simd::State::new();
            while let read @ 1.. = io::copy(&mut reader.by_ref().take(STEP), &mut state)? {
                done += read;
                progress(Progress { done, total });
            }
            Ok(hex::encode(&state.finalize().as_bytes()[..16]))
        };
        hash().map_err(Error::io(path))
    }

    /// The digest listed for a file of this name.
    pub(super) fn digest(&self, path: &Path) -> Option<&str> {
        Some(&self.0.get(path.file_name()?.to_str()?)?.digest)
    }
}

/// The name of a circuit's `.params` file.
pub(super) fn params_name(CircuitId { kind, size }: CircuitId) -> &'static str {
    // The two PoSt keys of one size differ only in the hash that ends their names.
    const WINNING: [&str; 5] = ["3ea05428", "50c7368d", "7d739b8c", "559e581f", "b6209862"];
    let family = match kind {
        Kind::PoRep => "-stacked-proof-of-replication-merkletree-",
        Kind::Snap => "-empty-sector-update-merkletree-",
        Kind::WindowPoSt | Kind::WinningPoSt => "-proof-of-spacetime-fallback-merkletree-",
    };
    let mut entries = PARAMETERS.iter();
    let entry = entries.find(|(name, entry)| {
        entry.sector_size == size.bytes()
            && name.contains(family)
            && name.contains(WINNING[size as usize]) == (kind == Kind::WinningPoSt)
            && name.ends_with(".params")
    });
    entry.expect("Filecoin publishes a key for each circuit").0
}
