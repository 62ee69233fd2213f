//! Times all that the CPU does for a sample request, and checks the last witness. It needs no key.
//!
//! ```text
//! cargo run --release -p snap-post --example witnesses -- wpost-32g [SECTORS]
//! ```

use std::{env, time::Instant};

use anyhow::{Context, Result, ensure};
use groth16_prover::Layout;
use snap_post::{Control, Sample, shape};

fn timed<T>(step: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("{step:12} {:8.3} s", start.elapsed().as_secs_f64());
    result
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let circuit = arguments
        .next()
        .as_deref()
        .unwrap_or("winning-32g")
        .parse()?;
    let sectors = arguments.next().map(|count| count.parse()).transpose()?;

    let request = timed("sample", || {
        Sample {
            sectors,
            ..Sample::new(circuit, 0)
        }
        .generate()
    })?;
    let task = timed("check", || request.check())?;
    let shape = timed("shape", || shape(circuit))?;
    let key_bytes = Layout::of(&shape)?.query_bytes();
    println!("{shape:?}, with a key of {} MiB", key_bytes >> 20);

    let witnesses = timed("witnesses", || task.witnesses(&Control::default()))?;
    let last = witnesses.last().context("no partition")?;
    timed("satisfaction", || shape.check(last))?;
    let inputs = task.statement().public_inputs().pop();
    ensure!(
        inputs.as_deref() == Some(&last.inputs()[1..]),
        "the inputs are not the statement's"
    );
    println!("{} of {last:?}", witnesses.len());
    Ok(())
}
