//! `grotto verify`

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use porep_c2::verify;

use super::origin_name;
use crate::{
    files::{is_standard_stream, read_c1},
    options::{Options, Owner},
    report::Report,
};

/// Far above any proof, even in hex.
const MAX_PROOF_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub struct Verify {
    /// C1 JSON, bare or in lotus-bench's wrapper; `-` is standard input
    c1: PathBuf,
    /// The proof, as raw bytes or in hex; `-` is standard input
    proof: PathBuf,
    /// Expect a non-interactive sector's circuit proofs, in place of their aggregate
    #[arg(long)]
    circuit_proofs: bool,
    #[command(flatten)]
    owner: Owner,
}

impl Verify {
    pub fn run(self, options: &Options) -> Result<()> {
        ensure!(
            !(is_standard_stream(&self.c1) && is_standard_stream(&self.proof)),
            "the C1 and the proof cannot both come from standard input"
        );
        let c1 = read_c1(&self.c1)?;
        self.owner.check(&c1)?;
        let proof = read_proof(&self.proof).with_context(|| format!("{:?}", self.proof))?;
        let keys = options.keys();
        let (key, origin) = keys.verifying_key(c1.size())?;
        let verdict = match self.circuit_proofs {
            true => verify(&key, c1.statement(), &proof).map(|()| origin),
            false => keys.verify(c1.statement(), &proof),
        };
        let origin = verdict.with_context(|| format!("{:?}", self.proof))?;
        Report::new()
            .text("proof_type", c1.proof_type())
            .with("key", origin_name(origin))
            .with("verified", true)
            .with("replica_id_checked", self.owner.miner.is_some())
            .print(options)
    }
}

fn read_proof(path: &Path) -> Result<Vec<u8>> {
    let input: Box<dyn Read> = match is_standard_stream(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let mut bytes = Vec::new();
    let length = input.take(MAX_PROOF_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        length as u64 <= MAX_PROOF_BYTES,
        "far too large for a proof"
    );
    // A raw proof is never valid hex: its first byte has the top bit set.
    Ok(hex::decode(bytes.trim_ascii()).unwrap_or(bytes))
}
