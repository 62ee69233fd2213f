//! The measurements of Snap and PoSt proofs, each through the calls that `grotto serve` makes.

use std::{
    fs::File,
    io::Read,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use porep_c2::{CircuitId, Event, Stage};
use snap_post::{Control, MAX_JSON_BYTES, Proved, Prover, Request};

use super::runs::median;
use crate::{progress::Bar, report::Report};

/// Requests for one circuit, which are proved in turn.
pub struct Requests {
    pub circuit: CircuitId,
    pub requests: Vec<Request>,
}

struct Run {
    check: Duration,
    total: Duration,
    proved: Proved,
}

impl Requests {
    /// Reads and checks one request. An error names the file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut json = Vec::new();
            File::open(path)?
                .take(MAX_JSON_BYTES as u64 + 1)
                .read_to_end(&mut json)?;
            let request = Request::from_json(&json)?;
            anyhow::Ok(Self {
                circuit: request.check()?.circuit(),
                requests: vec![request],
            })
        };
        read().with_context(|| format!("{path:?}"))
    }

    /// Times requests from their fields to their verified proofs, and returns the first proof too.
    pub fn measure(
        &self,
        prover: &Prover,
        count: usize,
        bar: &Bar,
        report: Report,
    ) -> Result<(Report, Vec<u8>)> {
        let run = |request: &Request| {
            let start = Instant::now();
            let task = request.check()?;
            let check = start.elapsed();
            let proved = prover.prove(&task, &Control::default(), |done| {
                bar.event(Event::Proving(done))
            })?;
            Ok(Run {
                check,
                total: start.elapsed(),
                proved,
            })
        };
        let runs = self.requests.iter().cycle().take(count).map(run);
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let median = |time: &dyn Fn(&Run) -> Duration| median(runs.iter().map(time).collect());

        let mut stages = Report::new()
            .seconds("parse_and_check", median(&|run| run.check))
            .seconds("witness", median(&|run| run.proved.witness_time));
        for stage in Stage::ALL {
            stages = stages.seconds(stage.name(), median(&|run| run.proved.stages[stage]));
        }
        stages = stages.seconds("final_check", median(&|run| run.proved.verification_time));

        let totals: Vec<_> = runs.iter().map(|run| run.total.as_secs_f64()).collect();
        let first = runs[0].proved.bytes.clone();
        let report = report
            .with("partitions", first.len() / groth16_prover::Proof::BYTES)
            .with("run_seconds", totals)
            .seconds("request", median(&|run| run.total))
            .group("stages", stages);
        Ok((report, first))
    }
}
