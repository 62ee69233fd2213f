//! Times Grotto's crates against sppark and supraseal-c2, on the same inputs in the same run.

mod circuits;
mod groth16;
mod measure;
mod msm;
mod ntt;
mod shim;

use std::path::PathBuf;

use anyhow::Result;
use blstrs::{G1Affine, G2Affine};
use clap::builder::RangedI64ValueParser;
use clap::{Parser, value_parser};
use gpu_device::Device;

use crate::circuits::Kind;

/// Times Grotto against its peers on the first GPU, checks the results, and prints Markdown tables.
#[derive(Parser)]
enum Command {
    /// A repeat proof, from circuit to proof, against bellperson with supraseal-c2.
    Groth16 {
        /// Logarithms of the domain sizes, which the circuits nearly fill.
        #[arg(default_values_t = [20, 24], value_parser = log_size(16))]
        log_sizes: Vec<u32>,
        /// The circuits.
        #[arg(long, value_delimiter = ',', default_value = "sha256,dense")]
        circuits: Vec<Kind>,
        /// A folder for the temporary keys: about 14 GB for the default sizes.
        #[arg(long, default_value_os_t = std::env::temp_dir())]
        keys: PathBuf,
    },
    /// MSMs with uniform scalars, against sppark.
    Msm {
        /// Logarithms of the lengths.
        #[arg(required = true, value_parser = log_size(10))]
        log_sizes: Vec<u32>,
        /// The largest of them that is also run in G2.
        #[arg(long, default_value_t = 24)]
        g2_up_to: u32,
    },
    /// NTTs of data on the device, against sppark.
    Ntt {
        /// Logarithms of the lengths.
        #[arg(required = true, value_parser = log_size(1))]
        log_sizes: Vec<u32>,
    },
}

fn log_size(least: i64) -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(least..=28)
}

fn main() -> Result<()> {
    let command = Command::parse();
    let device = Device::open(0)?;
    println!("{}\n", device.info().name);
    match command {
        Command::Groth16 {
            log_sizes,
            circuits,
            keys,
        } => groth16::compare(&device, &circuits, &log_sizes, &keys),
        Command::Msm {
            mut log_sizes,
            g2_up_to,
        } => {
            measure::print_header("MSM", "sppark");
            msm::compare::<G1Affine>(&device, &log_sizes)?;
            log_sizes.retain(|&log_size| log_size <= g2_up_to);
            msm::compare::<G2Affine>(&device, &log_sizes)
        }
        Command::Ntt { log_sizes } => ntt::compare(&device, &log_sizes),
    }
}
