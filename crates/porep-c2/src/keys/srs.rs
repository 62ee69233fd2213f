//! The `.srs` file, which all aggregates share.
//!
//! It is four lists of compressed points, each after its big-endian 32-bit count: the powers of two
//! secrets in G1, then the same in G2. Filecoin's has 302 MB, of which a sector needs 74 kB.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use bellperson::groth16::aggregate::{GenericSRS, setup_fake_srs};
use blstrs::Bls12;
use group::GroupEncoding;
use rand_core::OsRng;
use rayon::prelude::*;

use super::{KeyStore, Origin};
use crate::{Error, Result, Srs};

/// The points that are read from the start of each list.
const POWERS: usize = 2 * Srs::MAX_PROOFS;

impl KeyStore {
    /// Where the reference string for aggregates belongs.
    pub fn srs_path(&self) -> PathBuf {
        self.directory.join("v28-fil-inner-product-v1.srs")
    }

    /// Checks the whole `.srs` against the manifest, and reads the part that a sector needs.
    pub fn srs(&self) -> Result<(Srs, Origin)> {
        let path = self.srs_path();
        if !path.try_exists().map_err(Error::io(&path))? {
            return Err(Error::MissingSrs(path));
        }
        let origin = self.origin(&path)?;
        Ok((read(&path).map_err(Error::io(&path))?, origin))
    }

    /// Writes an `.srs` from fresh secrets. Whoever runs this could forge aggregates, so it refuses
    /// the places that [`Self::new_test_key`] does.
    pub fn generate_test_srs(&self) -> Result<()> {
        let path = self.srs_path();
        let staging = self.stage(std::slice::from_ref(&path))?;
        let staged = KeyStore::new(staging.path()).srs_path();
        let mut bytes = Vec::new();
        let srs = setup_fake_srs::<Bls12, _>(&mut OsRng, Srs::MAX_PROOFS);
        let written = srs
            .write(&mut bytes)
            .and_then(|()| std::fs::write(&staged, bytes));
        written.map_err(Error::io(&staged))?;
        super::test_key::publish(staged, &path)
    }
}

fn read(path: &Path) -> io::Result<Srs> {
    let file = &mut File::open(path)?;
    let srs = GenericSRS::<Bls12> {
        g_alpha_powers: read_list(file)?,
        g_beta_powers: read_list(file)?,
        h_alpha_powers: read_list(file)?,
        h_beta_powers: read_list(file)?,
    };
    let others = [
        srs.g_beta_powers.len(),
        srs.h_alpha_powers.len(),
        srs.h_beta_powers.len(),
    ];
    if others != [srs.g_alpha_powers.len(); 3] || file.stream_position()? > file.metadata()?.len() {
        return Err(io::Error::other("its lists are uneven or cut short"));
    }
    Ok(Srs(srs))
}

/// Reads and checks the start of a list, and skips the rest.
fn read_list<P: GroupEncoding + Send>(file: &mut File) -> io::Result<Vec<P>> {
    let mut count = [0; 4];
    file.read_exact(&mut count)?;
    let (count, size) = (u32::from_be_bytes(count) as usize, size_of::<P::Repr>());
    let mut bytes = vec![0; count.min(POWERS) * size];
    file.read_exact(&mut bytes)?;
    file.seek_relative((count * size - bytes.len()) as i64)?;
    let decode = |bytes: &[u8]| {
        let mut encoding = P::Repr::default();
        encoding.as_mut().copy_from_slice(bytes);
        Option::from(P::from_bytes(&encoding))
            .ok_or_else(|| io::Error::other("it holds an invalid point"))
    };
    bytes.par_chunks(size).map(decode).collect()
}
