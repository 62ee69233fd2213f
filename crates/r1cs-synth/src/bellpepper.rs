//! Runs any `bellpepper_core` circuit: for its shape, for its witness, or for a constraint's name.

use bellpepper_core::{
    Circuit, ConstraintSystem, Index, LinearCombination, SynthesisError, Variable,
};
use blstrs::Scalar;
use ff::Field;
use rayon::prelude::*;

use crate::shape::Turns;
use crate::{Builder, Combination, Error, Shape, ShapeBuilder, Witness, WitnessBuilder, shape};

type Lc = LinearCombination<Scalar>;
type Synthesis<T> = Result<T, SynthesisError>;

/// Says, each time it is asked, whether to give up.
type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// A witness asks its [`Stop`] once in this many variables.
const VARIABLES_PER_STOP: usize = 1 << 12;

impl Shape {
    /// The constraints of a circuit, as one block. No value is asked for, so a blank circuit will do.
    pub fn of(circuit: impl Circuit<Scalar>) -> Result<Self, Error> {
        let mut builder = ShapeBuilder::new();
        ShapeSystem::run(&mut builder, circuit, None)?;
        builder.finish()
    }

    /// The constraints of `count` independent copies of a circuit, one after another. The circuit
    /// runs once, and its rows are stored once.
    pub fn of_copies(
        circuit: impl Circuit<Scalar> + Clone + Sync,
        count: usize,
    ) -> Result<Self, Error> {
        let mut builder = ShapeBuilder::new();
        builder.repeat(&vec![(); count], |builder, ()| {
            ShapeSystem::run(builder, circuit.clone(), None)
        })?;
        builder.finish()
    }

    /// As [`Self::of`], in less time and memory, for a circuit that ends with a loop. Each turn
    /// begins at an outermost namespace whose name `begins_turn` accepts.
    ///
    /// Every turn must make the same constraints, up to its own variables and those that it uses
    /// from before it. The first turn's rows are stored once. Of later turns only the sizes, and the
    /// rows that use earlier variables, are compared: a difference is [`Error::UnevenRepeat`].
    pub fn of_loop(
        circuit: impl Circuit<Scalar>,
        begins_turn: fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let mut builder = ShapeBuilder::new();
        ShapeSystem::run(&mut builder, circuit, Some(begins_turn))?;
        builder.finish()
    }
}

impl Witness {
    /// The values of a circuit. No constraint or name is built, and the values are not checked.
    ///
    /// A circuit that synthesises its parts in parallel on an extensible system can do so here.
    /// As with bellperson's prover, each part first allocates a stand-in for the constant one.
    pub fn of(circuit: impl Circuit<Scalar>) -> Result<Self, Error> {
        Self::of_until(circuit, &|| false)
    }

    /// As [`Self::of`], but ends with [`Error::Stopped`] soon after `stop` returns true. Parts that
    /// the circuit synthesises on systems of its own run to their end.
    pub fn of_until(circuit: impl Circuit<Scalar>, stop: Stop<'_>) -> Result<Self, Error> {
        WitnessSystem::run(circuit, stop)?.finish()
    }

    /// The values for [`Shape::of_copies`]: those of the circuit of each item, computed in
    /// parallel, and then the last one's again until there are `count` copies. It stops as
    /// [`Self::of_until`] does.
    pub fn of_copies<T: Sync, C: Circuit<Scalar>>(
        items: &[T],
        count: usize,
        circuit: impl Fn(&T) -> C + Sync,
        stop: Stop<'_>,
    ) -> Result<Self, Error> {
        if items.len() > count || (items.is_empty() && count > 0) {
            Error::unless_length("items at most, and at least one", count, items.len())?;
        }
        let mut whole = WitnessBuilder::new();
        let mut last: Option<WitnessBuilder> = None;
        // Waves keep the memory of unjoined parts small.
        for wave in items.chunks(8 * rayon::current_num_threads()) {
            let parts = wave
                .par_iter()
                .map(|item| WitnessSystem::run(circuit(item), stop));
            for part in parts.collect::<Result<Vec<_>, _>>()? {
                if last.is_none() {
                    whole.reserve(&part, count);
                }
                whole.append_after_one(last.insert(part));
            }
        }
        if let Some(last) = last {
            for _ in items.len()..count {
                if stop() {
                    return Err(Error::Stopped);
                }
                whole.append_after_one(&last);
            }
        }
        whole.finish()
    }
}

/// The path that a circuit gives to one of its constraints, such as `hash/block 0/multieq 3`, or
/// `None` if it has no such row. The circuit is run afresh for this, so proving pays nothing for names.
pub fn constraint_path(circuit: impl Circuit<Scalar>, row: usize) -> Result<Option<String>, Error> {
    let mut system = PathSystem {
        wanted: row,
        ..PathSystem::default()
    };
    circuit.synthesize(&mut system)?;
    Ok(system.found)
}

/// Checks a circuit's values against its constraints.
///
/// The first broken one comes back as [`Error::Unsatisfied`], with its row and its path.
pub fn check_circuit(circuit: impl Circuit<Scalar> + Clone) -> Result<(), Error> {
    match Shape::of(circuit.clone())?.check(&Witness::of(circuit.clone())?) {
        Err(Error::Unsatisfied { row, .. }) => Err(Error::Unsatisfied {
            row,
            path: constraint_path(circuit, row)?,
        }),
        other => other,
    }
}

struct ShapeSystem<'a> {
    builder: &'a mut ShapeBuilder,
    begins_turn: Option<fn(&str) -> bool>,
    turns: Turns,
    /// How many namespaces are open.
    depth: usize,
    /// Why a turn was refused. Entering a namespace cannot return it.
    failure: Option<Error>,
}

impl<'a> ShapeSystem<'a> {
    fn run(
        builder: &'a mut ShapeBuilder,
        circuit: impl Circuit<Scalar>,
        begins_turn: Option<fn(&str) -> bool>,
    ) -> Result<(), Error> {
        let mut system = Self {
            builder,
            begins_turn,
            turns: Turns::default(),
            depth: 0,
            failure: None,
        };
        circuit.synthesize(&mut system)?;
        match system.failure {
            None if begins_turn.is_some() => system.turns.end(system.builder),
            failure => failure.map_or(Ok(()), Err),
        }
    }
}

impl ConstraintSystem<Scalar> for ShapeSystem<'_> {
    type Root = Self;

    fn alloc<F, A, AR>(&mut self, _: A, _: F) -> Synthesis<Variable> {
        self.builder.scalar(Scalar::ZERO);
        Ok(Variable(Index::Aux(self.builder.aux - 1)))
    }

    fn alloc_input<F, A, AR>(&mut self, _: A, _: F) -> Synthesis<Variable> {
        self.builder.input(Scalar::ZERO);
        Ok(Variable(Index::Input(self.builder.inputs - 1)))
    }

    fn enforce<A, AR, LA, LB, LC>(&mut self, _: A, a: LA, b: LB, c: LC)
    where
        LA: FnOnce(Lc) -> Lc,
        LB: FnOnce(Lc) -> Lc,
        LC: FnOnce(Lc) -> Lc,
    {
        if !self.turns.wants_row() {
            return;
        }
        self.builder.enforce(|to_a, to_b, to_c| {
            copy_terms(&a(Lc::zero()), to_a);
            copy_terms(&b(Lc::zero()), to_b);
            copy_terms(&c(Lc::zero()), to_c);
        });
    }

    #[inline]
    fn push_namespace<NR: Into<String>, N: FnOnce() -> NR>(&mut self, name: N) {
        if self.depth == 0
            && self
                .begins_turn
                .is_some_and(|begins| begins(&name().into()))
            && let Err(error) = self.turns.end(self.builder)
        {
            self.failure.get_or_insert(error);
        }
        self.depth += 1;
    }

    #[inline]
    fn pop_namespace(&mut self) {
        self.depth = self.depth.saturating_sub(1);
    }

    fn get_root(&mut self) -> &mut Self {
        self
    }
}

fn copy_terms(from: &Lc, to: &mut Combination<shape::Variable>) {
    for (&index, &coefficient) in from.iter_inputs() {
        to.plus_scaled(shape::Variable::input(index), coefficient);
    }
    for (&index, &coefficient) in from.iter_aux() {
        to.plus_scaled(shape::Variable::aux(index), coefficient);
    }
}

/// It does not call itself a witness generator: one of those must lend out all its values as a
/// slice of field elements, which is 32 bytes for every bit.
struct WitnessSystem<'a>(WitnessBuilder, Stop<'a>);

impl<'a> WitnessSystem<'a> {
    fn run(circuit: impl Circuit<Scalar>, stop: Stop<'a>) -> Result<WitnessBuilder, Error> {
        let mut system = Self(WitnessBuilder::new(), stop);
        match circuit.synthesize(&mut system) {
            Ok(()) => Ok(system.0),
            Err(_) if stop() => Err(Error::Stopped),
            Err(error) => Err(error.into()),
        }
    }
}

impl ConstraintSystem<Scalar> for WitnessSystem<'_> {
    type Root = Self;

    fn new() -> Self {
        Self(WitnessBuilder::empty(), &|| false)
    }

    #[inline]
    fn alloc<F, A, AR>(&mut self, _: A, value: F) -> Synthesis<Variable>
    where
        F: FnOnce() -> Synthesis<Scalar>,
    {
        let index = self.0.aux();
        if index.is_multiple_of(VARIABLES_PER_STOP) && self.1() {
            return Err(SynthesisError::AssignmentMissing);
        }
        self.0.bit_or_scalar(value()?);
        Ok(Variable(Index::Aux(index)))
    }

    fn alloc_input<F, A, AR>(&mut self, _: A, value: F) -> Synthesis<Variable>
    where
        F: FnOnce() -> Synthesis<Scalar>,
    {
        self.0.input(value()?);
        Ok(Variable(Index::Input(self.0.inputs.len() - 1)))
    }

    #[inline]
    fn enforce<A, AR, LA, LB, LC>(&mut self, _: A, _: LA, _: LB, _: LC) {}

    #[inline]
    fn push_namespace<NR, N>(&mut self, _: N) {}

    #[inline]
    fn pop_namespace(&mut self) {}

    #[inline]
    fn get_root(&mut self) -> &mut Self {
        self
    }

    fn is_extensible() -> bool {
        true
    }

    fn extend(&mut self, part: &Self) {
        self.0.append_after_one(&part.0);
    }
}

#[derive(Default)]
struct PathSystem {
    wanted: usize,
    found: Option<String>,
    namespaces: Vec<String>,
    rows: usize,
    aux: usize,
    inputs: usize,
}

impl ConstraintSystem<Scalar> for PathSystem {
    type Root = Self;

    fn alloc<F, A, AR>(&mut self, _: A, _: F) -> Synthesis<Variable> {
        self.aux += 1;
        Ok(Variable(Index::Aux(self.aux - 1)))
    }

    fn alloc_input<F, A, AR>(&mut self, _: A, _: F) -> Synthesis<Variable> {
        self.inputs += 1;
        Ok(Variable(Index::Input(self.inputs)))
    }

    fn enforce<A, AR, LA, LB, LC>(&mut self, name: A, _: LA, _: LB, _: LC)
    where
        A: FnOnce() -> AR,
        AR: Into<String>,
    {
        if self.rows == self.wanted {
            self.found = Some([&self.namespaces[..], &[name().into()]].concat().join("/"));
        }
        self.rows += 1;
    }

    fn push_namespace<NR: Into<String>, N: FnOnce() -> NR>(&mut self, name: N) {
        self.namespaces.push(name().into());
    }

    fn pop_namespace(&mut self) {
        self.namespaces.pop();
    }

    fn get_root(&mut self) -> &mut Self {
        self
    }
}
