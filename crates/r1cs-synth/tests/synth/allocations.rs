//! Heap allocations do not grow with the number of constraints, but for vectors that double.

use std::sync::LazyLock;

use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError, num::AllocatedNum};
use blstrs::Scalar;
use generic_array::typenum::U2;
use neptune::poseidon::PoseidonConstants;
use r1cs_synth::gadgets::{Num, Poseidon, sha256};
use r1cs_synth::{Builder, ShapeBuilder, Witness, WitnessBuilder};

/// Counts on a pool of one thread, because the counter sees only its own thread.
fn allocations<T>(work: impl Fn() -> T + Sync) -> u64 {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    pool.install(|| {
        // Tables are made on first use.
        drop(work());
        allocation_counter::measure(|| drop(work())).count_total
    })
}

/// `blocks` chains of `links` links, each of about 26,000 constraints.
fn chains<B: Builder>(mut cs: B, blocks: u64, links: u64) -> B {
    static POSEIDON: LazyLock<Poseidon> =
        LazyLock::new(|| Poseidon::new(&PoseidonConstants::<_, U2>::new()));
    let seeds: Vec<u64> = (0..blocks).collect();
    cs.repeat(&seeds, |cs, &seed| {
        let mut x = Num::alloc(cs, seed.into());
        for _ in 0..links {
            let digest = sha256::hash_numbers(cs, &[x]);
            x = POSEIDON.hash(cs, &[x, digest])?;
        }
        Ok(())
    })
    .unwrap();
    cs
}

#[test]
fn more_blocks_cost_a_witness_no_allocation() {
    let count = |blocks| allocations(|| chains(WitnessBuilder::new(), blocks, 3).finish());
    assert_eq!(count(2), count(200));
}

#[test]
fn longer_blocks_cost_only_doublings() {
    // 64 times the constraints is six doublings of each vector: a witness has 3, a shape 6.
    let witness = |links| allocations(|| chains(WitnessBuilder::new(), 1, links).finish());
    assert!(witness(64) <= witness(1) + 6 * 3);
    let shape = |links| allocations(|| chains(ShapeBuilder::new(), 1, links).finish());
    let (short, long) = (shape(1), shape(64));
    assert!(long <= short + 6 * 6, "{short} and {long}");
}

struct Squarings(usize);

impl Circuit<Scalar> for Squarings {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let mut x = AllocatedNum::alloc(cs.namespace(|| "x"), || Ok(3.into()))?;
        for i in 0..self.0 {
            x = x.square(cs.namespace(|| format!("square {i}")))?;
        }
        x.inputize(cs)
    }
}

#[test]
fn a_bellpepper_circuits_witness_builds_no_constraint_or_name() {
    let count = |rows| allocations(|| Witness::of(Squarings(rows)));
    assert!(count(64_000) <= count(1_000) + 6 * 3);
}
