//! Making test keys, and keeping them apart from real ones.

use std::{
    fs,
    path::{Path, PathBuf},
};

use groth16_prover::{Backend, generate_test_key};
use porep_circuit::{SectorSize, circuit};
use rand_core::OsRng;
use tempfile::{TempDir, TempPath};

use super::{KeyStore, Origin, STANDARD_DIRECTORY};
use crate::{Error, Progress, Result};

/// A test key that has a place in a [`KeyStore`] but is not made yet.
#[derive(Debug)]
pub struct NewTestKey<'a> {
    store: &'a KeyStore,
    size: SectorSize,
    staging: TempDir,
}

impl KeyStore {
    /// Checks that a test key may be written here, and creates the directory if need be.
    ///
    /// Test keys bear the names of real ones. So this refuses Filecoin's standard directory, the
    /// one that `FIL_PROOFS_PARAMETER_CACHE` names, any that holds a key in the manifest, and any
    /// that already has a file of either name.
    pub fn new_test_key(&self, size: SectorSize) -> Result<NewTestKey<'_>> {
        // Before, so that the standard directory is not created; after, so that links resolve.
        self.refuse_production()?;
        fs::create_dir_all(&self.directory).map_err(Error::io(&self.directory))?;
        self.refuse_production()?;
        if let Some(path) = self
            .files(size)
            .into_iter()
            .find(|p| p.symlink_metadata().is_ok())
        {
            return Err(groth16_prover::Error::Exists(path).into());
        }
        let staging = TempDir::with_prefix_in(".partial-", &self.directory);
        Ok(NewTestKey {
            store: self,
            size,
            staging: staging.map_err(Error::io(&self.directory))?,
        })
    }

    fn refuse_production(&self) -> Result<()> {
        let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let reserved = [STANDARD_DIRECTORY.into(), Self::default_directory()];
        let is_listed = |size| matches!(self.verifying_key(size), Ok((_, Origin::Manifest)));
        if reserved
            .map(|path| resolve(&path))
            .contains(&resolve(&self.directory))
            || SectorSize::ALL.into_iter().any(is_listed)
        {
            return Err(Error::ProductionDirectory(self.directory.clone()));
        }
        Ok(())
    }

    fn files(&self, size: SectorSize) -> [PathBuf; 2] {
        [self.params_path(size), self.vk_path(size)]
    }
}

impl NewTestKey<'_> {
    /// Holds the files until both are whole. It is removed on drop, but not if a signal kills the
    /// process.
    pub fn staging_directory(&self) -> &Path {
        self.staging.path()
    }

    /// Makes the `.params` and the `.vk` from a fresh trapdoor. Progress is in bytes written.
    pub fn generate(self, backend: &Backend, progress: impl Fn(Progress) + Sync) -> Result<()> {
        let [params, vk] = KeyStore::new(self.staging.path()).files(self.size);
        let shape = circuit::shape(self.size);
        let key = generate_test_key(backend, &shape, &mut OsRng, &params, progress)?;
        key.verifying_key().save(&vk)?;
        for (staged, path) in [params, vk].into_iter().zip(self.store.files(self.size)) {
            let publish = || Ok(TempPath::try_from_path(staged)?.persist_noclobber(&path)?);
            publish().map_err(Error::io(&path))?;
        }
        Ok(())
    }
}
