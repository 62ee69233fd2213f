//! `grotto bench`

mod runs;

use std::{
    env,
    num::NonZeroUsize,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use porep_c2::{C1, KeyStore, SectorSize, proof_bytes};
use porep_circuit::Sample;
use serde_json::Value;

use self::runs::Session;
use crate::{
    files::{Output, read_c1_bytes},
    hardware::{Hardware, peak_rss_bytes},
    interrupt::scratch_directory,
    options::{DeviceChoice, Options},
    progress::Bar,
    report::Report,
};

/// Samples are held as JSON, 39 MB each at 32 GiB. Longer runs cycle through this many.
const MAX_SAMPLES: usize = 5;

#[derive(Args)]
pub struct Bench {
    /// 2KiB, 8MiB, 512MiB, 32GiB or 64GiB
    #[arg(long, value_name = "SIZE", required_unless_present = "c1")]
    sector_size: Option<SectorSize>,
    /// Prove this C1, in place of sample sectors
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cc", "seed"])]
    c1: Option<PathBuf>,
    /// Sample empty (committed-capacity) sectors, in place of random data
    #[arg(long)]
    cc: bool,
    /// The first sample's seed; later ones count up from it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Sectors to prove one at a time; times are their medians
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Then queue this many sectors at once, and report throughput and the GPU's busy share
    #[arg(long, value_name = "N")]
    queued: Option<NonZeroUsize>,
    /// Save the first sector's proof in this new file
    #[arg(short, long, value_name = "PROOF")]
    output: Option<PathBuf>,
}

impl Bench {
    pub fn run(self, options: &Options) -> Result<()> {
        let output = self.output.as_deref().map(Output::reserve).transpose()?;
        ensure!(
            !output.as_ref().is_some_and(Output::is_stdout),
            "the report takes standard output; name a file with -o"
        );
        let hardware = Hardware::open(options)?;
        let backend = hardware.backend();
        let (size, inputs) = self.inputs()?;

        let given = options.params.as_ref().map(KeyStore::new);
        let scratch;
        let (keys, generation) = match given.filter(|keys| keys.params_path(size).exists()) {
            Some(keys) => (keys, Value::Null),
            None => {
                scratch = scratch_directory()?;
                let keys = KeyStore::new(scratch.path());
                let generation = generate_key(options, &keys, size)?;
                (keys, generation)
            }
        };
        let keys = keys.insecure_test_keys(true);

        let bar = Bar::new("Building the circuit");
        let prover = options.prover(&backend, &keys);
        let start = Instant::now();
        prover.load(size, |event| bar.event(event))?;
        let load = start.elapsed();

        let session = Session {
            prover: &prover,
            verifying_key: keys.verifying_key(size)?.0,
            gpus: &hardware.gpus,
            inputs: &inputs,
            bar: &bar,
        };
        let mut report = Report::new()
            .text("device", &hardware)
            .text("sector_size", size)
            .with(
                "key_generation_seconds",
                generation["key_generation_seconds"].clone(),
            )
            .with(
                "key_generation_rss_bytes",
                generation["peak_rss_bytes"].clone(),
            )
            .seconds("key_load", load);
        let first_proof;
        (report, first_proof) = session.one_at_a_time(self.runs.get(), report)?;
        report = report.seconds("witness_cpu", session.witness_cpu_time()?);
        if let Some(sectors) = self.queued {
            report = report.group("queued", session.queued(sectors.get())?);
        }
        drop(bar);

        let gpus = hardware.gpus.iter();
        let buffers = gpus.clone().map(|gpu| gpu.usage().peak_buffer_bytes);
        let in_use = gpus.filter_map(|gpu| Some(gpu.info().total_bytes - gpu.free_bytes().ok()?));
        report
            .with("peak_rss_bytes", peak_rss_bytes()?)
            .with("peak_vram_bytes", buffers.max().unwrap_or(0))
            .with("driver_vram_bytes", in_use.max())
            .with("verified", true)
            .print(options)?;
        output.map_or(Ok(()), |output| output.write(&first_proof))
    }

    /// The sector size, and the JSON of the sectors to prove.
    fn inputs(&self) -> Result<(SectorSize, Vec<Vec<u8>>)> {
        if let Some(path) = &self.c1 {
            let json = read_c1_bytes(path).with_context(|| format!("{path:?}"))?;
            let c1 = C1::from_json(&json).with_context(|| format!("{path:?}"))?;
            let size = c1.size();
            proof_bytes(c1.proof_type())?;
            ensure!(
                self.sector_size.is_none_or(|asked| asked == size),
                "the sector in {path:?} has the size {size}, which is not what --sector-size says"
            );
            return Ok((size, vec![json]));
        }
        let size = self.sector_size.context("name --sector-size or --c1")?;
        let count = self.runs.max(self.queued.unwrap_or(self.runs)).get();
        let sample = |i: usize| Sample {
            empty: self.cc,
            ..Sample::new(size, self.seed.wrapping_add(i as u64))
        };
        let samples = (0..count.min(MAX_SAMPLES)).map(|i| sample(i).generate().to_json());
        Ok((size, samples.collect()))
    }
}

/// Runs `grotto params generate` and returns its report. It is a process of its own so that this
/// one's peak memory and warm caches are exactly those of `grotto prove`.
fn generate_key(options: &Options, keys: &KeyStore, size: SectorSize) -> Result<Value> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["params", "generate", "--json", "--sector-size", size.name()]);
    command.arg("--params").arg(keys.directory());
    command.args(options.device.as_ref().map(|choice| match choice {
        DeviceChoice::Cpu => "--device=cpu".to_owned(),
        DeviceChoice::Gpus(ordinals) => {
            let ordinals: Vec<_> = ordinals.iter().map(usize::to_string).collect();
            format!("--device={}", ordinals.join(","))
        }
    }));
    command.args(
        options
            .vram_limit
            .map(|bytes| format!("--vram-limit={bytes}")),
    );
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        output.status.success(),
        "no test key could be made in {:?} ({}); TMPDIR chooses that place",
        keys.directory(),
        output.status
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
