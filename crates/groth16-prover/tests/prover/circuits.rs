//! Small circuits whose structure and values follow from seeds.

use bellpepper_core::{
    Circuit, ConstraintSystem, Index, LinearCombination, SynthesisError, Variable,
};
use blstrs::Scalar;
use ff::Field;
use r1cs_synth::{Builder, Error, Matrix, Shape, ShapeBuilder, Wire, Witness, WitnessBuilder};
use rand::Rng;

use crate::setup::seeded;

/// A circuit that bellperson and we can both synthesise. One type, so that bellperson's generic
/// prover is compiled once.
#[derive(Clone, Copy)]
pub enum Sample {
    /// Products of random combinations, with full-width values. Some variables miss A or B, and
    /// some terms cancel. The first `inputs` products are public.
    Dense {
        rows: usize,
        inputs: usize,
        structure: u64,
        values: u64,
    },
    /// Random XOR and AND gates, with every 50th wire's neighbourhood packed into an input.
    Boolean { gates: usize, values: u64 },
    /// A header, a repeated block with imports and inputs, and a tail.
    Repeated { repeats: usize, values: u64 },
}

impl Sample {
    pub fn dense(rows: usize, inputs: usize) -> Self {
        Self::Dense {
            rows,
            inputs,
            structure: 0,
            values: 0,
        }
    }

    pub fn boolean(gates: usize) -> Self {
        Self::Boolean { gates, values: 0 }
    }

    /// The same constraints, with another witness.
    pub fn with_values(mut self, seed: u64) -> Self {
        let (Self::Dense { values, .. }
        | Self::Boolean { values, .. }
        | Self::Repeated { values, .. }) = &mut self;
        *values = seed;
        self
    }

    pub fn shape(self) -> Shape {
        let Self::Repeated { repeats, values } = self else {
            return Shape::of(self).unwrap();
        };
        let mut builder = ShapeBuilder::new();
        repeated(&mut builder, repeats, values).unwrap();
        builder.finish().unwrap()
    }

    pub fn witness(self) -> Witness {
        let Self::Repeated { repeats, values } = self else {
            return Witness::of(self).unwrap();
        };
        let mut builder = WitnessBuilder::new();
        repeated(&mut builder, repeats, values).unwrap();
        builder.finish().unwrap()
    }
}

impl Circuit<Scalar> for Sample {
    fn synthesize<CS: ConstraintSystem<Scalar>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        match self {
            Self::Dense {
                rows,
                inputs,
                structure,
                values,
            } => dense(cs, rows, inputs, structure, values),
            Self::Boolean { gates, values } => boolean(cs, gates, values),
            Self::Repeated { .. } => unrolled(cs, &self.shape(), &self.witness()),
        }
    }
}

fn dense<CS: ConstraintSystem<Scalar>>(
    cs: &mut CS,
    rows: usize,
    inputs: usize,
    structure: u64,
    values: u64,
) -> Result<(), SynthesisError> {
    let (mut structure, mut values) = (seeded(structure), seeded(values));
    let mut wires = vec![(CS::one(), Scalar::ONE)];
    for row in 0..rows {
        let [(mut a, mut a_value), (b, b_value), (c, c_value)] = [(); 3].map(|()| {
            let (mut sum, mut total) = (LinearCombination::zero(), Scalar::ZERO);
            for _ in 0..structure.gen_range(0..4) {
                let (wire, value) = wires[structure.gen_range(0..wires.len())];
                let choices = [
                    Scalar::ONE,
                    -Scalar::ONE,
                    2.into(),
                    Scalar::random(&mut structure),
                ];
                let coefficient = choices[structure.gen_range(0..choices.len())];
                sum = sum + (coefficient, wire);
                total += coefficient * value;
            }
            (sum, total)
        });
        if row % 4 == 1 {
            let value = Scalar::random(&mut values);
            let free = cs.alloc(|| "free", || Ok(value))?;
            (a, a_value) = (a + free, a_value + value);
            wires.push((free, value));
        }
        let value = a_value * b_value - c_value;
        let out = match row < inputs {
            true => cs.alloc_input(|| "out", || Ok(value))?,
            false => cs.alloc(|| "out", || Ok(value))?,
        };
        cs.enforce(|| "row", |_| a + out - out, |_| b - out + out, |_| c + out);
        wires.push((out, value));
    }
    Ok(())
}

fn boolean<CS: ConstraintSystem<Scalar>>(
    cs: &mut CS,
    gates: usize,
    values: u64,
) -> Result<(), SynthesisError> {
    let (mut structure, mut values) = (seeded(0), seeded(values));
    let mut wires: Vec<(Variable, bool)> = Vec::new();
    for gate in 0..gates {
        let free = gate < 8 || gate % 5 == 0;
        let mut pick = || wires[structure.gen_range(0..wires.len())];
        let operands = (!free).then(|| (pick(), pick()));
        let value = match operands {
            None => values.r#gen(),
            Some(((_, x), (_, y))) if gate % 3 == 0 => x & y,
            Some(((_, x), (_, y))) => x ^ y,
        };
        let out = cs.alloc(|| "wire", || Ok(u64::from(value).into()))?;
        match operands {
            None => cs.enforce(|| "bit", |a| a + CS::one() - out, |b| b + out, |c| c),
            Some(((x, _), (y, _))) if gate % 3 == 0 => {
                cs.enforce(|| "and", |a| a + x, |b| b + y, |c| c + out)
            }
            Some(((x, _), (y, _))) => {
                cs.enforce(|| "xor", |a| a + x + x, |b| b + y, |c| c + x + y - out)
            }
        }
        wires.push((out, value));

        if gate % 50 == 49 {
            let (mut sum, mut total) = (LinearCombination::zero(), 0);
            for (place, &(wire, value)) in wires[gate - 40..].iter().enumerate() {
                sum = sum + (Scalar::from(1 << place), wire);
                total |= u64::from(value) << place;
            }
            let packed = cs.alloc_input(|| "packed", || Ok(total.into()))?;
            cs.enforce(|| "pack", |_| sum, |b| b + CS::one(), |c| c + packed);
        }
    }
    Ok(())
}

fn repeated<B: Builder>(builder: &mut B, repeats: usize, values: u64) -> Result<(), Error> {
    fn product<B: Builder>(builder: &mut B, x: B::Wire, y: B::Wire, out: B::Wire) {
        builder.enforce(|a, b, c| {
            a.plus(x);
            b.plus(y);
            c.plus(out);
        });
    }

    let mut values = seeded(values);
    let key_value = Scalar::random(&mut values);
    let (key, square) = (builder.scalar(key_value), builder.input(key_value.square()));
    product(builder, key, key, square);
    // Only the repeated block mentions this one.
    let flag = builder.bits(1, 1);

    let items: Vec<u64> = (0..repeats).map(|_| values.r#gen::<u64>() >> 27).collect();
    builder.repeat(&items, |builder, &item| {
        let bits = builder.bits(item, 37);
        (0..37).for_each(|i| product(builder, bits.after(i), flag, bits.after(i)));
        let keyed = builder.scalar(Scalar::from(item) * key_value);
        builder.enforce(|a, b, c| {
            for i in 0..37 {
                a.plus_scaled(bits.after(i), Scalar::from(1 << i));
            }
            b.plus(key);
            c.plus(keyed);
        });
        let out = builder.input(Scalar::from(item) * key_value * key_value.square());
        product(builder, keyed, square, out);
        Ok(())
    })?;

    let cube = builder.scalar(key_value.cube());
    product(builder, square, key, cube);
    Ok(())
}

/// Spells out every instance of a shape.
fn unrolled<CS: ConstraintSystem<Scalar>>(
    cs: &mut CS,
    shape: &Shape,
    witness: &Witness,
) -> Result<(), SynthesisError> {
    let mut variables = vec![Variable::new_unchecked(Index::Input(0))];
    for variable in 1..shape.variables() {
        let value = || Ok(witness.get(variable as u32));
        let public = variable < shape.inputs();
        variables.push(if public {
            cs.alloc_input(|| "", value)?
        } else {
            cs.alloc(|| "", value)?
        });
    }
    for instance in shape.instances() {
        let block = &shape.blocks()[instance.block()];
        for row in 0..block.rows() {
            let side = |matrix: &Matrix| {
                matrix
                    .row(row)
                    .iter()
                    .fold(LinearCombination::zero(), |sum, term| {
                        let coefficient = shape.coefficients()[term.coefficient as usize];
                        sum + (
                            coefficient,
                            variables[instance.variable(term.slot) as usize],
                        )
                    })
            };
            cs.enforce(
                || "",
                |_| side(block.a()),
                |_| side(block.b()),
                |_| side(block.c()),
            );
        }
    }
    Ok(())
}
