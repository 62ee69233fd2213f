//! `grotto serve`. `docs/daemon.md` is its manual.

use std::{
    env, fs,
    io::{self, ErrorKind},
    path::PathBuf,
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};
use clap::Args;
use groth16_prover::RamLimit;
use grotto_daemon::{Address, Config, Daemon, Filecoin, IpNet, Stopper};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use tracing::{Level, info, warn};
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    hardware::Hardware,
    options::{DeviceChoice, Options},
};

#[derive(Args)]
pub struct Serve {
    /// A TOML file, which may be cuzk's. If it is missing, the defaults hold
    #[arg(short, long, value_name = "FILE", default_value = "/data/zk/cuzk.toml")]
    config: PathBuf,
    /// unix:///PATH or IP:PORT [default: unix:///run/curio/cuzk.sock]
    #[arg(short, long, value_name = "ADDRESS")]
    listen: Option<Address>,
    /// The networks that may connect over TCP, such as 10.1.0.0/16. Only loopback can do without
    #[arg(long, value_name = "NETWORK[,NETWORK...]", value_delimiter = ',')]
    allow: Vec<IpNet>,
    /// error, warn, info, debug or trace. RUST_LOG overrides it [default: info]
    #[arg(long, value_name = "LEVEL")]
    log_level: Option<String>,
}

impl Serve {
    pub fn run(self, options: &Options) -> Result<()> {
        let mut config = self.configure()?;
        let mut options = options.clone();
        options.params = options.params.or(config.param_cache.clone());
        if options.device.is_none() && !config.devices.is_empty() {
            options.device = Some(DeviceChoice::Gpus(config.devices.clone()));
        }
        let threads = rayon::ThreadPoolBuilder::new().num_threads(config.threads);
        threads.build_global()?;

        let chosen = options.ram_limit.or(config.total_budget);
        let ram = RamLimit::tightest(chosen);
        let margin = config.safety_margin.filter(|_| chosen.is_none());
        let budget = ram.bytes.saturating_sub(margin.unwrap_or(0));
        config.total_budget = Some(budget);
        let for_proving = budget.saturating_sub(config.request_bytes());
        info!(budget, for_proving, source = %ram.source, "bytes of RAM");

        let (hardware, keys) = (Hardware::open(&options)?, options.keys());
        info!(devices = %hardware, keys = ?keys.directory(), "starting");
        let provers = Filecoin::new(hardware.backend(), keys, Some(for_proving));
        let signals = Signals::new([SIGINT, SIGTERM])?;
        let runtime = tokio::runtime::Runtime::new()?;
        let served = runtime.block_on(async {
            let daemon = Daemon::bind(config, Arc::new(provers)).await?;
            let stopper = daemon.stopper();
            thread::spawn(move || obey(signals, &stopper));
            daemon.serve().await
        });
        // A call into a lost card may never return.
        runtime.shutdown_background();
        Ok(served?)
    }

    /// The file's settings, with the flags over them. Logging starts here.
    fn configure(self) -> Result<Config> {
        let path = &self.config;
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("cannot read {path:?}"))?),
        };
        let config = text.as_deref().unwrap_or_default().parse();
        let mut config: Config = config.with_context(|| format!("{path:?}"))?;
        config.listen = self.listen.unwrap_or(config.listen);
        if !self.allow.is_empty() {
            config.allow = self.allow;
        }

        let filter = env::var("RUST_LOG").ok().filter(|text| !text.is_empty());
        start_logging(
            filter
                .or(self.log_level)
                .as_ref()
                .unwrap_or(&config.log_level),
        )?;
        if text.is_none() {
            warn!(?path, "no configuration file, so the defaults hold");
        }
        for key in &config.ignored {
            warn!(?key, "this setting is ignored");
        }
        Ok(config)
    }
}

fn start_logging(filter: &str) -> Result<()> {
    let targets: Targets = (filter.parse()).with_context(|| format!("log level {filter:?}"))?;
    let default = targets.default_level().unwrap_or(Level::INFO.into());
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    let lines = lines.with_writer(io::stderr);
    let lines = lines.with_filter(targets.with_default(default));
    Ok(tracing_subscriber::registry().with(lines).try_init()?)
}

/// The first signal drains, and the next gives up the jobs.
fn obey(mut signals: Signals, stopper: &Stopper) {
    for (count, _) in signals.forever().enumerate() {
        match count {
            0 => stopper.drain(),
            _ => stopper.halt("the daemon was stopped before it had drained"),
        }
    }
}
