//! The ways to run a large bellpepper circuit give what the plain way does.

use std::sync::atomic::{AtomicUsize, Ordering};

use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError, num::AllocatedNum};
use blstrs::Scalar;
use r1cs_synth::{Error, Shape, Witness};

/// For each start, publishes the end of a chain of squarings, each in a namespace `step`.
#[derive(Clone, Copy)]
struct Chains<'a> {
    starts: &'a [u64],
    steps: usize,
}

impl Circuit<Scalar> for Chains<'_> {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        for &start in self.starts {
            let mut number = AllocatedNum::alloc(cs.namespace(|| "start"), || Ok(start.into()))?;
            for _ in 0..self.steps {
                number = number.square(cs.namespace(|| "step").namespace(|| "start"))?;
            }
            number.inputize(cs.namespace(|| "end"))?;
        }
        Ok(())
    }
}

fn chains(starts: &[u64]) -> Chains<'_> {
    Chains { starts, steps: 5 }
}

#[test]
fn copies_equal_the_whole_circuit_with_the_last_item_repeated() {
    let mut starts: Vec<u64> = (0..300).collect();
    let items: Vec<_> = starts.chunks(1).collect();
    let copies = |items, count| Witness::of_copies(items, count, |&item| chains(item), &|| false);
    let witness = copies(&items, 303).unwrap();
    assert!(copies(&items, 299).is_err() && copies(&items[..0], 1).is_err());

    starts.resize(303, 299);
    assert_eq!(
        witness.digest(),
        Witness::of(chains(&starts)).unwrap().digest()
    );
    let shape = Shape::of_copies(chains(&[0]), 303).unwrap();
    assert_eq!(shape.digest(), Shape::of(chains(&starts)).unwrap().digest());
    assert_eq!(shape.blocks().len(), 1);
    shape.check(&witness).unwrap();
}

/// Each turn multiplies a running product by another of the factors, and then adds a chain.
#[derive(Clone, Copy)]
struct Loop<'a>(&'a [Chains<'a>]);

impl Circuit<Scalar> for Loop<'_> {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        let factors =
            (0..=self.0.len() as u64).map(|i| AllocatedNum::alloc(&mut *cs, || Ok((i + 2).into())));
        let mut factors = factors.collect::<Result<Vec<_>, _>>()?;
        let mut product = factors.pop().expect("there is one more than the turns");
        for (factor, &chains) in factors.iter().zip(self.0) {
            product = product.mul(cs.namespace(|| "start"), factor)?;
            // The namespaces of that name in here begin no turn.
            chains.synthesize(&mut cs.namespace(|| "chains"))?;
        }
        Ok(())
    }
}

#[test]
fn a_loop_is_stored_once_with_each_turns_own_imports() {
    let of_loop = |circuit| Shape::of_loop(circuit, |name| name == "start");
    let turns = [chains(&[2, 3]); 4];
    for (count, blocks) in [(0, 1), (1, 2), (4, 2)] {
        let circuit = Loop(&turns[..count]);
        let shape = of_loop(circuit).unwrap();
        assert_eq!(shape.digest(), Shape::of(circuit).unwrap().digest());
        assert_eq!(
            (shape.blocks().len(), shape.instances().len()),
            (blocks, count + 1)
        );
        shape.check(&Witness::of(circuit).unwrap()).unwrap();
    }

    // One is longer, and the other as long but with its inputs elsewhere.
    for (starts, steps) in [(&[2, 3][..], 6), (&[2, 3, 4], 3)] {
        let uneven = [turns[0], turns[0], Chains { starts, steps }, turns[0]];
        let outcome = Shape::of_loop(Loop(&uneven), |name| name == "start");
        assert!(matches!(outcome, Err(Error::UnevenRepeat { item: 2 })));
    }
}

#[test]
fn a_witness_stops_in_the_middle() {
    let circuit = Chains {
        starts: &[2],
        steps: 20_000,
    };
    let asked = AtomicUsize::new(0);
    let outcome = Witness::of_until(circuit, &|| asked.fetch_add(1, Ordering::Relaxed) >= 2);
    assert!(matches!(outcome, Err(Error::Stopped)));
}
