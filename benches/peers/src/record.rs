//! The results: a line of tab-separated fields for each, printed as soon as it is known.
//!
//! ```text
//! card    NAME
//! row     TABLE  CASE  LENGTH  OUR_MS  OUR_RUNS  [PEER_MS  PEER_RUNS]
//! failed  WHAT   WHY
//! ```

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use grotto_benches::Timing;

static FAILED: AtomicBool = AtomicBool::new(false);

/// Whether any failure has been recorded.
pub fn any_failed() -> bool {
    FAILED.load(Ordering::Relaxed)
}

/// The value, or else `None` with the failure recorded.
pub fn attempt<T>(what: &str, result: Result<T>) -> Option<T> {
    let record = |error: &anyhow::Error| {
        FAILED.store(true, Ordering::Relaxed);
        println!(
            "failed\t{what}\t{}",
            format!("{error:#}").replace(['\t', '\n'], " ")
        );
    };
    result.inspect_err(record).ok()
}

/// Records our time unless we failed, with the peer's if it has one.
pub fn row(
    table: &str,
    case: &str,
    len: usize,
    ours: Result<Timing>,
    peer: Option<Result<Timing>>,
) {
    let fields = |side: &str, timing: Result<Timing>| {
        let timing = attempt(&format!("{table}, {case}, length {len}, {side}"), timing)?;
        Some(format!("\t{:.4}\t{}", timing.milliseconds(), timing.runs))
    };
    let peer = peer
        .and_then(|peer| fields("the peer", peer))
        .unwrap_or_default();
    if let Some(ours) = fields("Grotto", ours) {
        println!("row\t{table}\t{case}\t{len}{ours}{peer}");
    }
}
