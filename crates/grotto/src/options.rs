//! The options that commands share.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::Args;
use porep_c2::{Backend, C1, KeyStore, Prover, SectorIdentity, check_identity};

#[derive(Args, Clone)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// Directory of keys [default: $FIL_PROOFS_PARAMETER_CACHE, or
    /// /var/tmp/filecoin-proof-parameters]
    #[arg(long, global = true, value_name = "DIR")]
    pub params: Option<PathBuf>,
    /// Accept keys that are not in Filecoin's manifest. Proofs under them can be forged
    #[arg(long, global = true)]
    pub insecure_test_keys: bool,
    /// Where to compute [default: every GPU]
    #[arg(long, global = true, value_name = "cpu|N[,N...]")]
    pub device: Option<DeviceChoice>,
    /// Most memory to use on each GPU, such as 24GiB
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    pub vram_limit: Option<u64>,
    /// Most RAM to plan for, such as 64GiB [default: what the cgroup and the machine have free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    pub ram_limit: Option<u64>,
    /// Print each result as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn keys(&self) -> KeyStore {
        let directory = self.params.clone();
        KeyStore::new(directory.unwrap_or_else(KeyStore::default_directory))
            .insecure_test_keys(self.insecure_test_keys)
    }

    pub fn prover(&self, backend: &Backend, keys: &KeyStore) -> Prover {
        Prover::new(backend.clone(), keys.clone()).with_ram_limit(self.ram_limit)
    }
}

fn bytes(text: &str) -> Result<u64, String> {
    text.parse().map(|ByteSize(bytes)| bytes)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Cpu,
    Gpus(Vec<usize>),
}

impl FromStr for DeviceChoice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("cpu") {
            return Ok(Self::Cpu);
        }
        let ordinals = text.split(',').map(|ordinal| ordinal.trim().parse());
        let ordinals = ordinals.collect::<Result<_, _>>();
        Ok(Self::Gpus(ordinals.context(
            "expected `cpu`, or GPU numbers such as `0` or `0,2`",
        )?))
    }
}

/// Whose sector a C1 must be.
#[derive(Args)]
pub struct Owner {
    /// Check replica_id against this miner (1000, f01000 or t01000), as the chain would
    #[arg(long, value_parser = miner)]
    pub miner: Option<u64>,
    /// The sector's number, for that check [default: the SectorNum of a lotus-bench file]
    #[arg(long, requires = "miner")]
    pub sector: Option<u64>,
}

impl Owner {
    /// Checks `replica_id` if a miner was named.
    pub fn check(&self, c1: &C1) -> Result<()> {
        if let Some(miner) = self.miner {
            let sector = (self.sector.or(c1.sector_number()))
                .context("--miner needs --sector, since this C1 does not give its sector number")?;
            check_identity(c1.statement(), &SectorIdentity::new(miner, sector))?;
        }
        Ok(())
    }
}

/// A miner's actor number, bare or as an ID address.
pub fn miner(text: &str) -> Result<u64> {
    let number = text.strip_prefix("f0").or(text.strip_prefix("t0"));
    (number.unwrap_or(text).parse())
        .context("expected a number such as 1000, or an ID address such as f01000")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_operators_write_them() {
        assert_eq!(bytes("24GiB"), Ok(24 << 30));
        assert_eq!(bytes("1.5 GB"), Ok(1_500_000_000));
        assert!(bytes("lots").is_err() && bytes("-1").is_err());
        assert_eq!(
            "2, 0".parse::<DeviceChoice>().unwrap(),
            DeviceChoice::Gpus(vec![2, 0])
        );
        assert!("".parse::<DeviceChoice>().is_err());
        assert_eq!(
            ["1000", "f01000", "t01000"].map(|m| miner(m).unwrap()),
            [1000; 3]
        );
        assert!(miner("f1abc").is_err());
    }
}
