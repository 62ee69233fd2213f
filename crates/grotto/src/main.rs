//! The `grotto` command line. `docs/cli.md` is its manual.

#![forbid(unsafe_code)]

mod commands;
mod files;
mod hardware;
mod interrupt;
mod options;
mod progress;
mod report;

use std::process::ExitCode;

use clap::Parser;

use crate::{commands::Command, options::Options};

/// Turns a Filecoin C1 output into its Groth16 proof, on the GPU.
#[derive(Parser)]
#[command(name = "grotto", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    match command.run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if !error.is::<report::AlreadyReported>() {
                report::Report::new().fail(&options, &error);
            }
            ExitCode::FAILURE
        }
    }
}
