//! `grotto inspect`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use porep_circuit::circuit;

use crate::{files::read_c1, options::Options, progress::Bar, report::Report};

#[derive(Args)]
pub struct Inspect {
    /// C1 JSON, bare or in lotus-bench's wrapper; `-` is standard input
    c1: PathBuf,
    /// The partition whose challenges and witness to show, from 0
    #[arg(long, value_name = "K", default_value_t = 0)]
    partition: usize,
    /// Also hash the circuit and the partition's witness
    #[arg(long)]
    digests: bool,
}

impl Inspect {
    pub fn run(self, options: &Options) -> Result<()> {
        let bar = Bar::new("Inspecting");
        let c1 = read_c1(&self.c1)?;
        let (size, statement, partitions) = (c1.size(), c1.statement(), c1.partitions());
        let partition = partitions.get(self.partition).with_context(|| {
            let last = partitions.len() - 1;
            format!(
                "there is no partition {}: this C1's last is {last}",
                self.partition
            )
        })?;
        let nodes: Vec<_> = partition.challenges.iter().map(|c| c.node).collect();
        let shape = circuit::shape(size);
        let [a, b, c] = shape.non_zeros();

        let mut report = Report::new()
            .text("proof_type", c1.proof_type())
            .with("proof_number", c1.proof_type().number())
            .with("sector_bytes", size.bytes())
            .with("sector_number", c1.sector_number())
            .with(
                "replica_id",
                hex::encode(statement.replica_id.to_bytes_le()),
            )
            .with("comm_d", hex::encode(statement.comm_d.to_bytes_le()))
            .with("comm_r", hex::encode(statement.comm_r.to_bytes_le()))
            .with("seed", hex::encode(statement.seed))
            .with("ticket", hex::encode(statement.ticket))
            .with("layers", size.layers())
            .with("partitions", partitions.len())
            .with("challenges_per_partition", size.challenges())
            .with("constraints", shape.constraints())
            .with("inputs", shape.inputs())
            .with("aux", shape.aux())
            .group(
                "non_zeros",
                Report::new().with("a", a).with("b", b).with("c", c),
            )
            .with("partition", self.partition)
            .with("challenged_nodes", nodes);
        if self.digests {
            let witness = circuit::witness(size, partition)?;
            report = report
                .with("shape_digest", hex::encode(shape.digest()))
                .with("witness_digest", hex::encode(witness.digest()));
        }
        drop(bar);
        report.print(options)
    }
}
