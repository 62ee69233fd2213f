//! Shapes and witnesses of bellpepper circuits, against plain lists of terms and values.

use bellpepper_core::{
    Circuit, ConstraintSystem, Index, LinearCombination, SynthesisError, Variable,
};
use blstrs::Scalar;
use ff::Field;
use r1cs_synth::{Error, Shape, Witness, check_circuit, constraint_path};
use rand::{Rng, seq::SliceRandom};

use crate::rng;

/// A circuit as data. Inputs are allocated last, so that aux variables must be renumbered.
#[derive(Clone, Default)]
struct Listed {
    /// All but the constant one.
    inputs: Vec<Scalar>,
    aux: Vec<Scalar>,
    rows: Vec<[LinearCombination<Scalar>; 3]>,
}

impl Circuit<Scalar> for &Listed {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        for &value in &self.aux {
            cs.alloc(|| "aux", || Ok(value))?;
        }
        for &value in &self.inputs {
            cs.alloc_input(|| "input", || Ok(value))?;
        }
        for (i, [a, b, c]) in self.rows.iter().enumerate() {
            let mut cs = cs.namespace(|| format!("ten {}", i / 10));
            cs.enforce(
                || format!("row {}", i % 10),
                |lc| lc + a,
                |lc| lc + b,
                |lc| lc + c,
            );
        }
        Ok(())
    }
}

impl Listed {
    /// A satisfied circuit, with repeated and cancelling terms and both small and large numbers.
    fn random(rng: &mut impl Rng, rows: usize) -> Self {
        fn number(rng: &mut impl Rng) -> Scalar {
            let choices = [0, 0, 1, 1, 1, 2, 8, 9].map(Scalar::from);
            match rng.gen_range(0..8) {
                0 => Scalar::random(rng),
                1 => -*choices.choose(rng).unwrap(),
                _ => *choices.choose(rng).unwrap(),
            }
        }
        let inputs = (0..rng.gen_range(0..70)).map(|_| number(rng)).collect();
        let aux = (0..rng.gen_range(0..200)).map(|_| number(rng)).collect();
        let mut circuit = Self {
            inputs,
            aux,
            rows: Vec::new(),
        };
        let inputs = (0..=circuit.inputs.len()).map(Index::Input);
        let indices: Vec<_> = inputs
            .chain((0..circuit.aux.len()).map(Index::Aux))
            .collect();
        for _ in 0..rows {
            let [a, b, c] = [(); 3].map(|()| {
                let terms = *[0, 1, 1, 2, 3, 30].choose(rng).unwrap();
                (0..terms).fold(LinearCombination::zero(), |sum, _| {
                    sum + (number(rng), Variable(*indices.choose(rng).unwrap()))
                })
            });
            let gap = circuit.value(&a) * circuit.value(&b) - circuit.value(&c);
            circuit.rows.push([a, b, c + (gap, ONE)]);
        }
        circuit
    }

    fn all_inputs(&self) -> Vec<Scalar> {
        [&[Scalar::ONE], &self.inputs[..]].concat()
    }

    fn value(&self, combination: &LinearCombination<Scalar>) -> Scalar {
        combination.eval(&self.all_inputs(), &self.aux)
    }

    /// The non-zero terms, in the shape's numbering.
    fn terms(&self, combination: &LinearCombination<Scalar>) -> Vec<(u32, Scalar)> {
        let terms = combination.iter().filter(|term| *term.1 != Scalar::ZERO);
        let number = |variable: Variable| match variable.0 {
            Index::Input(i) => i as u32,
            Index::Aux(i) => (1 + self.inputs.len() + i) as u32,
        };
        terms
            .map(|(variable, &coefficient)| (number(variable), coefficient))
            .collect()
    }
}

const ONE: Variable = Variable(Index::Input(0));

fn is_set(bitmap: &[u32], variable: u32) -> bool {
    (bitmap[variable as usize / 32] >> (variable % 32)) & 1 == 1
}

#[test]
fn a_shape_holds_the_circuits_terms() {
    for seed in 0..50 {
        let circuit = Listed::random(&mut rng(seed), 1 + seed as usize);
        let shape = Shape::of(&circuit).unwrap();
        assert_eq!(
            (shape.inputs(), shape.aux()),
            (1 + circuit.inputs.len(), circuit.aux.len())
        );
        assert_eq!(shape.constraints(), circuit.rows.len());
        assert_eq!(shape.coefficients()[..2], [Scalar::ONE, -Scalar::ONE]);
        let ([block], [instance]) = (shape.blocks(), shape.instances()) else {
            panic!("{shape:?}")
        };

        let mut occurs = [(); 3].map(|()| vec![0u32; shape.variables().div_ceil(32)]);
        for (row, combinations) in circuit.rows.iter().enumerate() {
            for side in 0..3 {
                let expected = circuit.terms(&combinations[side]);
                let found = block.matrices()[side].row(row).iter().map(|term| {
                    (
                        instance.variable(term.slot),
                        shape.coefficients()[term.coefficient as usize],
                    )
                });
                assert_eq!(found.collect::<Vec<_>>(), expected);
                expected
                    .iter()
                    .for_each(|&(v, _)| occurs[side][v as usize / 32] |= 1 << (v % 32));
            }
        }
        assert_eq!(
            [shape.occurs_in_a(), shape.occurs_in_b()],
            [&occurs[0], &occurs[1]]
        );
    }
}

#[test]
fn a_witness_holds_the_circuits_values() {
    for seed in 0..50 {
        let circuit = Listed::random(&mut rng(seed), 0);
        let inputs = circuit.all_inputs();
        let values = [&inputs[..], &circuit.aux].concat();
        let bytes: Vec<u8> = values.iter().flat_map(Scalar::to_bytes_le).collect();
        for witness in [
            Witness::of(&circuit),
            Witness::from_values(&inputs, &circuit.aux),
        ] {
            let witness = witness.unwrap();
            assert_eq!(
                (witness.inputs(), witness.variables()),
                (&inputs[..], values.len())
            );
            assert_eq!(witness.digest(), *blake3::hash(&bytes).as_bytes());
            for (variable, &value) in (0..).zip(&values) {
                let wide = (variable as usize) < inputs.len() || value > Scalar::ONE;
                assert_eq!(witness.get(variable), value);
                assert_eq!(witness.wide_positions().contains(&variable), wide);
                assert_eq!(
                    is_set(witness.bits(), variable),
                    !wide && value == Scalar::ONE
                );
            }
        }
    }
}

#[test]
fn rows_are_the_combinations_values() {
    for (seed, count) in (0..).zip([0, 1, 2, 100, 100, 100, 4095, 4096, 4097, 9000]) {
        let circuit = Listed::random(&mut rng(seed), count);
        let (shape, witness) = (Shape::of(&circuit).unwrap(), Witness::of(&circuit).unwrap());
        let rows = shape.rows(&witness).unwrap();
        for (side, found) in [rows.a, rows.b, rows.c].into_iter().enumerate() {
            assert!(
                circuit
                    .rows
                    .iter()
                    .map(|row| circuit.value(&row[side]))
                    .eq(found)
            );
        }
        shape.check(&witness).unwrap();
    }
}

#[test]
fn the_first_broken_constraint_is_named() {
    let mut circuit = Listed::random(&mut rng(1), 9000);
    check_circuit(&circuit).unwrap();
    for row in (0..9000).rev().step_by(499).chain([0]) {
        circuit.rows[row][2] = circuit.rows[row][2].clone() + ONE;
        let path = format!("ten {}/row {}", row / 10, row % 10);
        let message = check_circuit(&circuit).unwrap_err().to_string();
        assert_eq!(
            message,
            format!("constraint {row} (\"{path}\") is not satisfied")
        );
    }
    assert_eq!(constraint_path(&circuit, 9000).unwrap(), None);
}

/// Two parts with an input and three aux values each, built apart if the system allows it.
struct Parts;

impl Circuit<Scalar> for Parts {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        for base in [10, 20] {
            let part = Listed {
                inputs: vec![base.into()],
                aux: [1, base + 1, 0].map(Scalar::from).into(),
                rows: Vec::new(),
            };
            assert!(CS::is_extensible());
            let mut apart = CS::new();
            apart.alloc_input(|| "stand-in", || Ok(Scalar::ONE))?;
            part.synthesize(&mut apart)?;
            cs.extend(&apart);
        }
        Ok(())
    }
}

#[test]
fn a_witness_can_be_built_in_parts() {
    let (inputs, aux) = (
        [1, 10, 20].map(Scalar::from),
        [1, 11, 0, 1, 21, 0].map(Scalar::from),
    );
    let expected = Witness::from_values(&inputs, &aux).unwrap();
    let witness = Witness::of(Parts).unwrap();
    assert_eq!(
        (witness.inputs(), witness.digest()),
        (expected.inputs(), expected.digest())
    );
}

struct Blank;

impl Circuit<Scalar> for Blank {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        cs.alloc(|| "unknown", || Err(SynthesisError::AssignmentMissing))
            .map(drop)
    }
}

#[test]
fn bad_circuits_and_witnesses_are_errors() {
    assert!(matches!(
        Witness::of(Blank),
        Err(Error::Synthesis(SynthesisError::AssignmentMissing))
    ));
    assert!(matches!(
        Witness::from_values(&[], &[]),
        Err(Error::FirstInputNotOne)
    ));
    assert!(matches!(
        Witness::from_values(&[2.into()], &[]),
        Err(Error::FirstInputNotOne)
    ));

    for index in [
        Index::Input(1),
        Index::Aux(0),
        Index::Input(1 << 32),
        Index::Aux(usize::MAX),
    ] {
        let row = [(); 3].map(|()| LinearCombination::from_variable(Variable(index)));
        let circuit = Listed {
            rows: vec![row],
            ..Listed::default()
        };
        assert!(matches!(Shape::of(&circuit), Err(Error::UnknownVariable)));
    }

    let (shape, one) = (Shape::of(Blank).unwrap(), Scalar::ONE);
    for (inputs, aux) in [
        (&[one][..], &[][..]),
        (&[one, one], &[]),
        (&[one], &[one, one]),
    ] {
        let witness = Witness::from_values(inputs, aux).unwrap();
        assert!(matches!(shape.check(&witness), Err(Error::Length { .. })));
        assert!(matches!(shape.rows(&witness), Err(Error::Length { .. })));
    }
    let witness = Witness::from_values(&[one], &[one]).unwrap();
    let too_long = shape.rows_into(&witness, &mut [], &mut [one], None);
    assert!(matches!(too_long, Err(Error::Length { what: "rows", .. })));
}

#[test]
fn a_circuit_may_be_empty() {
    let empty = Listed::default();
    let shape = Shape::of(&empty).unwrap();
    assert_eq!(
        (
            shape.variables(),
            shape.constraints(),
            shape.instances().len()
        ),
        (1, 0, 0)
    );
    assert_eq!(shape.digest(), *blake3::hash(&[]).as_bytes());
    shape.check(&Witness::of(&empty).unwrap()).unwrap();
}
