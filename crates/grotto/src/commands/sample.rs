//! `grotto sample`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use porep_c2::{CircuitId, Kind};
use porep_circuit::{Sample as Recipe, SectorIdentity, SectorSize};

use crate::{
    files::Output,
    options::{Options, miner},
    report::Report,
};

#[derive(Args)]
pub struct Sample {
    /// 2KiB, 8MiB, 512MiB, 32GiB or 64GiB
    #[arg(long, value_name = "SIZE")]
    sector_size: SectorSize,
    #[command(flatten)]
    contents: Contents,
    /// PoRep: whose sector it is [default: 1000]
    #[arg(long, value_parser = miner)]
    miner: Option<u64>,
    /// PoRep: the sector's number [default: 1]
    #[arg(long)]
    sector: Option<u64>,
    /// The new file; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

/// What a sample holds, for `sample` and `bench`.
#[derive(Args)]
#[group(id = "contents")]
pub struct Contents {
    /// porep, snap, wpost (WindowPoSt) or winning (WinningPoSt)
    #[arg(long, default_value = "porep")]
    pub kind: Kind,
    /// Equal seeds give equal samples
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// PoRep: an empty (committed-capacity) sector, in place of random data
    #[arg(long)]
    cc: bool,
    /// WindowPoSt: the sectors in the partition [default: all that fit]
    #[arg(long, value_name = "N")]
    sectors: Option<usize>,
    /// WindowPoSt: the partition's index [default: 0]
    #[arg(long, value_name = "K")]
    partition: Option<u32>,
    /// WindowPoSt: the proof type V1, in place of V1_2
    #[arg(long)]
    v1: bool,
}

impl Contents {
    /// Refuses options that mean nothing for this kind.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.kind == Kind::PoRep || !self.cc,
            "--cc is only for --kind porep"
        );
        ensure!(
            self.kind == Kind::WindowPoSt
                || !(self.sectors.is_some() || self.partition.is_some() || self.v1),
            "--sectors, --partition and --v1 are only for --kind wpost"
        );
        Ok(())
    }

    /// The recipe of the `nth` C1, counting up from the seed.
    pub fn c1(&self, size: SectorSize, nth: u64) -> Recipe {
        Recipe {
            empty: self.cc,
            ..Recipe::new(size, self.seed.wrapping_add(nth))
        }
    }

    /// The `nth` request of any other kind.
    pub fn request(&self, size: SectorSize, nth: u64) -> Result<snap_post::Request> {
        let recipe = snap_post::Sample {
            circuit: CircuitId::new(self.kind, size),
            seed: self.seed.wrapping_add(nth),
            sectors: self.sectors,
            partition_index: self.partition.unwrap_or(0),
            v1: self.v1,
        };
        Ok(recipe.generate()?)
    }
}

impl Sample {
    pub fn run(self, options: &Options) -> Result<()> {
        self.contents.check()?;
        let output = Output::reserve(&self.output)?;
        let report = Report::new().with("output", output.name());
        let (json, report) = match self.contents.kind {
            Kind::PoRep => self.c1(report),
            _ => self.request(report)?,
        };
        output.write(&json)?;
        if output.is_stdout() {
            return Ok(());
        }
        report.with("file_bytes", json.len()).print(options)
    }

    fn c1(&self, report: Report) -> (Vec<u8>, Report) {
        let miner = self.miner.unwrap_or(Recipe::MINER);
        let sector = self.sector.unwrap_or(Recipe::SECTOR);
        let recipe = Recipe {
            identity: SectorIdentity::new(miner, sector),
            ..self.contents.c1(self.sector_size, 0)
        };
        let c1 = recipe.generate();
        let report = report.text("proof_type", c1.proof_type());
        (
            c1.to_json(),
            report.with("miner", miner).with("sector", sector),
        )
    }

    fn request(&self, report: Report) -> Result<(Vec<u8>, Report)> {
        ensure!(
            self.miner.is_none() && self.sector.is_none(),
            "--miner and --sector are only for --kind porep"
        );
        let request = self.contents.request(self.sector_size, 0)?;
        let report = report
            .text("circuit", request.circuit()?)
            .with("registered_proof", request.registered_proof)
            .with("vanilla_proofs", request.vanilla_proofs.len());
        Ok((request.to_json(), report))
    }
}
