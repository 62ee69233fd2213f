//! A directory of keys under Filecoin's names, and the rules for trusting them.

mod manifest;
mod test_key;

use std::{
    env,
    path::{Path, PathBuf},
};

use groth16_prover::{KeyFile, VerifyingKey};
use porep_circuit::SectorSize;

pub use self::{manifest::Manifest, test_key::NewTestKey};
use crate::{Error, Progress, Result};

/// Where Lotus and Curio keep keys unless `FIL_PROOFS_PARAMETER_CACHE` says otherwise.
const STANDARD_DIRECTORY: &str = "/var/tmp/filecoin-proof-parameters";

/// Where a key comes from, going by its `.vk`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The manifest lists it.
    Manifest,
    /// The manifest does not. Whoever made it can forge proofs, and no network accepts them.
    Test,
}

/// A directory with a `.params` and a `.vk` for each sector size in use.
#[derive(Clone, Debug)]
pub struct KeyStore {
    directory: PathBuf,
    manifest: Manifest,
    allow_test_keys: bool,
}

impl KeyStore {
    /// The directory that `FIL_PROOFS_PARAMETER_CACHE` names, or else Filecoin's standard one.
    pub fn default_directory() -> PathBuf {
        let chosen = env::var_os("FIL_PROOFS_PARAMETER_CACHE").filter(|path| !path.is_empty());
        chosen.map_or(STANDARD_DIRECTORY.into(), PathBuf::from)
    }

    /// A store that accepts only the keys in Filecoin's manifest.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            manifest: Manifest::filecoin(),
            allow_test_keys: false,
        }
    }

    /// Trusts `manifest` in place of Filecoin's. File names stay Filecoin's.
    pub fn with_manifest(self, manifest: Manifest) -> Self {
        Self { manifest, ..self }
    }

    /// Whether to accept keys that the manifest does not list. Proofs under them can be forged.
    pub fn insecure_test_keys(self, allow_test_keys: bool) -> Self {
        Self {
            allow_test_keys,
            ..self
        }
    }

    /// The directory.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Where the proving key of this size belongs.
    pub fn params_path(&self, size: SectorSize) -> PathBuf {
        self.directory.join(manifest::params_name(size))
    }

    /// Where the verifying key of this size belongs.
    pub fn vk_path(&self, size: SectorSize) -> PathBuf {
        self.params_path(size).with_extension("vk")
    }

    /// Reads the `.vk`, and checks it against the manifest.
    pub fn verifying_key(&self, size: SectorSize) -> Result<(VerifyingKey, Origin)> {
        let path = existing(self.vk_path(size), size)?;
        let key = VerifyingKey::open(&path)?;
        if self.manifest.digest(&path) == Some(&Manifest::digest_of(&path, |_| ())?) {
            Ok((key, Origin::Manifest))
        } else if self.allow_test_keys {
            Ok((key, Origin::Test))
        } else {
            Err(Error::UnlistedKey(path))
        }
    }

    /// Opens the `.params`, and checks that it is whole and begins with the trusted `.vk`.
    ///
    /// This takes milliseconds. The remaining points are checked as a prover loads them.
    pub fn proving_key(&self, size: SectorSize) -> Result<(KeyFile, Origin)> {
        let path = existing(self.params_path(size), size)?;
        let (verifying_key, origin) = self.verifying_key(size)?;
        let key = KeyFile::open(&path)?;
        if *key.verifying_key() != verifying_key {
            return Err(Error::MismatchedKeys(path));
        }
        Ok((key, origin))
    }

    /// Does as [`Self::proving_key`], then compares the digest of the whole `.params` with the
    /// manifest's. A test key has none to compare with, and is not read further.
    pub fn check(&self, size: SectorSize, progress: impl FnMut(Progress)) -> Result<Origin> {
        let (key, origin) = self.proving_key(size)?;
        if origin == Origin::Manifest {
            let path = key.path().to_owned();
            let Some(expected) = self.manifest.digest(&path).map(str::to_owned) else {
                return Err(Error::UnlistedKey(path));
            };
            let found = Manifest::digest_of(&path, progress)?;
            if found != expected {
                return Err(Error::Digest {
                    path,
                    expected,
                    found,
                });
            }
        }
        Ok(origin)
    }
}

fn existing(path: PathBuf, size: SectorSize) -> Result<PathBuf> {
    if !path.try_exists().map_err(Error::io(&path))? {
        return Err(Error::MissingKey { size, path });
    }
    Ok(path)
}
