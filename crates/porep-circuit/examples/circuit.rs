//! Builds the shape and the witnesses of a sample sector, times them, and checks one against the other.
//!
//! `cargo run --release -p porep-circuit --example circuit -- 32GiB`
//!
//! With `RAYON_NUM_THREADS=1`, the times are CPU times.

use std::time::Instant;

use porep_circuit::{Sample, SectorSize, circuit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let size = std::env::args()
        .nth(1)
        .map_or(Ok(SectorSize::MiB8), |name| name.parse())?;
    let c1 = Sample::new(size, 1).generate();

    let start = Instant::now();
    let shape = circuit::shape(size);
    println!("{shape:?} in {:.3?}", start.elapsed());

    for (index, partition) in c1.partitions().iter().enumerate() {
        let start = Instant::now();
        let witness = circuit::witness(size, partition)?;
        println!("partition {index}: {witness:?} in {:.3?}", start.elapsed());
        if index == 0 {
            let start = Instant::now();
            shape.check(&witness)?;
            println!(
                "partition 0 satisfies every constraint; checked in {:.3?}",
                start.elapsed()
            );
        }
    }
    Ok(())
}
