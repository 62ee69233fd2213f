//! The daemon's account of itself. Metrics' labels are fixed names, never text from a request.

use std::fmt::{Display, Write};

use crate::{
    Kind,
    engine::{Engine, State},
    jobs::{Job, Totals},
    proto::{GetStatusResponse, QueueStatus, SrsStatus, srs_status::Tier},
};

fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::PoRep => "porep-c2",
        Kind::Snap => "snap-update",
        Kind::WindowPoSt => "window-post",
        Kind::WinningPoSt => "winning-post",
    }
}

fn total(state: &State, count: fn(&Totals) -> u64) -> u64 {
    state.jobs.totals.iter().map(count).sum()
}

pub(crate) fn status(engine: &Engine) -> GetStatusResponse {
    let mut hardware = engine.provers.hardware();
    let state = engine.state();
    // A batch is spread over all cards.
    if let Some(job) = state.jobs.running().min_by_key(|job| job.rank()) {
        for gpu in &mut hardware.gpus {
            gpu.current_job_id = job.id.clone();
            gpu.current_proof_kind = name(job.circuit.kind).into();
        }
    }
    let keys = state.keys.iter().map(|(circuit, key)| SrsStatus {
        circuit_id: circuit.to_string(),
        tier: Tier::Hot.into(),
        size_bytes: key.bytes(),
        ref_count: state.users(*circuit) as u32,
    });
    let queues = Kind::ALL.map(|kind| {
        let of_kind = |job: &&Job| job.circuit.kind == kind;
        QueueStatus {
            proof_kind: name(kind).into(),
            pending: state.jobs.waiting().filter(of_kind).count() as u32,
            in_progress: state.jobs.running().filter(of_kind).count() as u32,
        }
    });
    GetStatusResponse {
        gpus: hardware.gpus,
        loaded_srs: keys.collect(),
        queues: queues.into(),
        total_proofs_completed: total(&state, |totals| totals.completed),
        total_proofs_failed: total(&state, |totals| totals.failed),
        uptime_seconds: engine.started.elapsed().as_secs(),
        pinned_memory_bytes: hardware.pinned_bytes,
        pinned_memory_limit_bytes: hardware.pinned_limit,
    }
}

/// Prometheus's text format. Names that cuzk has keep its prefix, so that dashboards carry over.
pub(crate) fn metrics(engine: &Engine) -> String {
    let hardware = engine.provers.hardware();
    let state = engine.state();
    let (jobs, mut page) = (&state.jobs, Page::default());
    let live = jobs.all.iter().filter(|job| job.is_live());

    #[rustfmt::skip]
    let plain = [
        ("cuzk_proofs_completed_total", "counter", "Proofs made.", total(&state, |t| t.completed)),
        ("cuzk_proofs_failed_total", "counter", "Jobs that failed.", total(&state, |t| t.failed)),
        ("cuzk_uptime_seconds", "gauge", "Time since start.", engine.started.elapsed().as_secs()),
        ("cuzk_queue_depth", "gauge", "Jobs that wait.", jobs.waiting().count() as u64),
        ("cuzk_running_jobs", "gauge", "Jobs that a prover has.", jobs.running().count() as u64),
        ("cuzk_gpu_workers", "gauge", "Cards in use.", hardware.gpus.len() as u64),
        ("grotto_queue_bytes", "gauge", "Inputs of unfinished jobs.", live.map(|j| j.bytes).sum()),
        ("grotto_pinned_bytes", "gauge", "Pinned host memory.", hardware.pinned_bytes),
    ];
    for (name, kind, help, value) in plain {
        page.family(name, kind, help);
        page.sample(name, value);
    }

    let by_kind = |count: fn(&Totals) -> u64| jobs.totals.each_ref().map(count);
    #[rustfmt::skip]
    let counters = [
        ("cuzk_proofs_completed", "Proofs made.", by_kind(|t| t.completed)),
        ("cuzk_proofs_failed", "Jobs that failed.", by_kind(|t| t.failed)),
        ("grotto_jobs_cancelled_total", "Jobs cancelled.", by_kind(|t| t.cancelled)),
        ("grotto_jobs_refused_total", "Jobs that found no room.", by_kind(|t| t.refused)),
    ];
    for (name, help, values) in counters {
        page.family(name, "counter", help);
        page.by_kind(name, values);
    }

    let name = "cuzk_proof_duration_seconds";
    page.family(name, "summary", "Time from arrival to proof.");
    let seconds = jobs.totals.map(|totals| totals.time.as_secs_f64());
    page.by_kind(&format!("{name}_sum"), seconds);
    page.by_kind(&format!("{name}_count"), by_kind(|t| t.completed));

    let name = "grotto_key_bytes";
    page.family(name, "gauge", "Size of each loaded key.");
    for (circuit, key) in &state.keys {
        page.sample(&format!("{name}{{circuit=\"{circuit}\"}}"), key.bytes());
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    fn sample(&mut self, series: &str, value: impl Display) {
        _ = writeln!(self.0, "{series} {value}");
    }

    fn by_kind(&mut self, metric: &str, values: [impl Display; Kind::ALL.len()]) {
        for (kind, value) in Kind::ALL.into_iter().zip(values) {
            let label = name(kind).replace('-', "_");
            self.sample(&format!("{metric}{{proof_kind=\"{label}\"}}"), value);
        }
    }
}
