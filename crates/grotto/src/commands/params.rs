//! `grotto params`

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Subcommand;
use porep_c2::{KeyStore, Origin, SectorSize};

use super::origin_name;
use crate::{
    hardware::{Hardware, peak_rss_bytes},
    interrupt::remove_on_signal,
    options::Options,
    progress::Bar,
    report::{AlreadyReported, Report},
};

#[derive(Subcommand)]
pub enum Params {
    /// Write a forgeable test key into the directory that --params names
    Generate {
        /// 2KiB, 8MiB, 512MiB, 32GiB or 64GiB
        #[arg(long, value_name = "SIZE")]
        sector_size: SectorSize,
    },
    /// Compare whole key files with Filecoin's manifest, or check each point of a test key
    Check {
        /// Check only this size's key [default: all that are there]
        #[arg(long, value_name = "SIZE")]
        sector_size: Option<SectorSize>,
    },
}

impl Params {
    pub fn run(self, options: &Options) -> Result<()> {
        match self {
            Self::Generate { sector_size } => generate(options, sector_size),
            Self::Check { sector_size } => check(options, sector_size),
        }
    }
}

fn generate(options: &Options, size: SectorSize) -> Result<()> {
    let keys = options.keys();
    let new_key = keys.new_test_key(size)?;
    remove_on_signal(new_key.staging_directory())?;
    let backend = Hardware::open(options)?.backend();

    let bar = Bar::new("Building the circuit");
    let start = Instant::now();
    new_key.generate(&backend, |bytes| bar.bytes("Making a test key", bytes))?;
    drop(bar);
    Report::new()
        .text("params", keys.params_path(size).display())
        .text("vk", keys.vk_path(size).display())
        .with("params_bytes", keys.params_path(size).metadata()?.len())
        .seconds("key_generation", start.elapsed())
        .with("peak_rss_bytes", peak_rss_bytes()?)
        .print(options)
}

/// The sizes that have a `.params` or a `.vk` in the store.
pub(super) fn sizes_present(keys: &KeyStore) -> Vec<SectorSize> {
    let present =
        |&size: &SectorSize| keys.params_path(size).exists() || keys.vk_path(size).exists();
    SectorSize::ALL.into_iter().filter(present).collect()
}

fn check(options: &Options, size: Option<SectorSize>) -> Result<()> {
    let keys = options.keys();
    let sizes = size.map_or_else(|| sizes_present(&keys), |size| vec![size]);
    ensure!(
        !sizes.is_empty(),
        "there are no seal keys in {:?}",
        keys.directory()
    );
    let mut all_sound = true;
    for size in sizes {
        let report = Report::new().text("sector_size", size);
        match check_one(options, &keys, size) {
            Ok((origin, checked)) => report
                .text("params", keys.params_path(size).display())
                .with("key", origin_name(origin))
                .with("checked", checked)
                .print(options)?,
            Err(error) => {
                report.fail(options, &error);
                all_sound = false;
            }
        }
    }
    ensure!(all_sound, AlreadyReported);
    Ok(())
}

/// The key's origin, and what was checked.
fn check_one(
    options: &Options,
    keys: &KeyStore,
    size: SectorSize,
) -> Result<(Origin, &'static str)> {
    let bar = Bar::new("Opening the key");
    match keys.check(size, |bytes| bar.bytes("Hashing the key", bytes))? {
        Origin::Manifest => Ok((Origin::Manifest, "digest")),
        // With no digest to compare, loading it is the fullest check: that decodes every point.
        Origin::Test => {
            let prover = options.prover(&Hardware::open(options)?.backend(), keys);
            prover.load(size, |event| bar.event(event))?;
            Ok((Origin::Test, "points"))
        }
    }
}
