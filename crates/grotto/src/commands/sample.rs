//! `grotto sample`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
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
    /// An empty (committed-capacity) sector, in place of random data
    #[arg(long)]
    cc: bool,
    /// Equal seeds give equal files
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Whose sector it is
    #[arg(long, value_parser = miner, default_value_t = Recipe::MINER)]
    miner: u64,
    /// The sector's number
    #[arg(long, default_value_t = Recipe::SECTOR)]
    sector: u64,
    /// The new C1 file; `-` is standard output
    #[arg(short, long, value_name = "C1")]
    output: PathBuf,
}

impl Sample {
    pub fn run(self, options: &Options) -> Result<()> {
        let output = Output::reserve(&self.output)?;
        let recipe = Recipe {
            size: self.sector_size,
            empty: self.cc,
            seed: self.seed,
            identity: SectorIdentity::new(self.miner, self.sector),
        };
        let c1 = recipe.generate();
        let json = c1.to_json();
        output.write(&json)?;
        if output.is_stdout() {
            return Ok(());
        }
        Report::new()
            .with("output", output.name())
            .with("file_bytes", json.len())
            .text("proof_type", c1.proof_type())
            .with("miner", self.miner)
            .with("sector", self.sector)
            .print(options)
    }
}
