//! Filecoin's list of its key files and their digests.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use porep_circuit::SectorSize;
use storage_proofs_core::parameter_cache::{PARAMETERS, PARAMETERS_DATA, ParameterMap};

use crate::{Error, Progress, Result};

/// The digests of the keys that are trusted, by file name.
#[derive(Clone, Debug)]
pub struct Manifest(Arc<ParameterMap>);

impl Manifest {
    /// The manifest that Filecoin's own crates carry.
    pub fn filecoin() -> Self {
        Self::from_json(PARAMETERS_DATA).expect("upstream's manifest is well formed")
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

/// The name of the `.params` file that all seal proofs of one size share.
pub(super) fn params_name(size: SectorSize) -> &'static str {
    let mut entries = PARAMETERS.iter();
    let entry = entries.find(|(name, entry)| {
        entry.sector_size == size.bytes()
            && name.contains("-stacked-proof-of-replication-")
            && name.ends_with(".params")
    });
    entry.expect("Filecoin publishes a key for each size").0
}
