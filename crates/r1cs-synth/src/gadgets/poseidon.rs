//! The Poseidon hash, in the form with sparse partial rounds that neptune's constants describe.
//!
//! Between S-boxes the state is linear, so it needs no variables: each S-box's input is a fixed
//! combination of earlier S-boxes' outputs. One schedule, [`Rounds::run`], serves twice: over field
//! elements for each hash, and once over coefficient vectors to find those combinations.

use std::sync::OnceLock;

use blstrs::Scalar;
use ff::Field;
use neptune::Arity;
use neptune::poseidon::PoseidonConstants;
use smallvec::SmallVec;

use super::Num;
use super::dot::dot;
use super::num::enforce_sum;
use crate::{Builder, Error, Wire};

/// Holds a state of arity up to 16 without allocating.
type State<T> = SmallVec<[T; 17]>;

/// Poseidon of one arity. Make it once and share it: it holds tables.
pub struct Poseidon {
    rounds: Rounds,
    /// The state's first element after the first S-boxes, which is a constant.
    tag: Scalar,
    /// For each element of the preimage, the keys added before and after its first S-box.
    first_keys: Vec<(Scalar, Scalar)>,
    /// The input of each later S-box, then the digest. Only constraints need them.
    forms: OnceLock<Vec<Form>>,
}

impl Poseidon {
    /// The hash that neptune computes with these constants, for a preimage of full length.
    pub fn new<A: Arity<Scalar>>(constants: &PoseidonConstants<Scalar, A>) -> Self {
        let width = constants.width();
        let (before, keys) = constants.compressed_round_constants.split_at(width);
        let (after, keys) = keys.split_at(width);
        let columns = |matrix: &[Vec<Scalar>]| {
            (0..width)
                .flat_map(|j| matrix.iter().map(move |row| row[j]))
                .collect()
        };
        let sparse = constants.sparse_matrixes.iter();
        Self {
            rounds: Rounds {
                half_full: constants.half_full_rounds,
                keys: keys.to_vec(),
                mds: columns(&constants.mds_matrices.m),
                before_sparse: columns(&constants.pre_sparse_matrix),
                sparse: sparse
                    .map(|m| (m.w_hat.clone(), m.v_rest.clone()))
                    .collect(),
            },
            tag: (constants.domain_tag + before[0]).pow_vartime([5]) + after[0],
            first_keys: before
                .iter()
                .copied()
                .zip(after.iter().copied())
                .skip(1)
                .collect(),
            forms: OnceLock::new(),
        }
    }

    /// The number of elements in a preimage.
    pub fn arity(&self) -> usize {
        self.first_keys.len()
    }

    /// Allocates the digest of [`arity`](Self::arity) numbers.
    pub fn hash<B: Builder>(
        &self,
        cs: &mut B,
        preimage: &[Num<B::Wire>],
    ) -> Result<Num<B::Wire>, Error> {
        Error::unless_length(
            "elements in a Poseidon preimage",
            self.arity(),
            preimage.len(),
        )?;
        // The tag depends on the round keys, and so tells one Poseidon from another.
        let key: State<_> = preimage.iter().map(Num::value).chain([self.tag]).collect();
        let (wire, value) = cs.memoized(&key, |cs| {
            let digest = self.permute(cs, preimage);
            (digest.wire, digest.value)
        });
        Ok(Num { wire, value })
    }

    fn permute<B: Builder>(&self, cs: &mut B, preimage: &[Num<B::Wire>]) -> Num<B::Wire> {
        // What the forms are combinations of: the constant one, then each S-box's output.
        let mut outputs: SmallVec<[B::Wire; 256]> = SmallVec::new();
        outputs.push(Wire::ONE);

        let mut state = State::from_elem(self.tag, 1);
        for (x, &(before, after)) in preimage.iter().zip(&self.first_keys) {
            let output = s_box(cs, x, Some(before), after);
            outputs.push(output.wire());
            state.push(output.value());
        }

        let alloc_linear = |cs: &mut B, value, outputs: &[B::Wire]| {
            let number = Num::alloc(cs, value);
            enforce_sum(cs, number.wire(), |sum| {
                let form = &self.forms()[outputs.len() - 1 - self.arity()];
                for (&wire, &coefficient) in outputs.iter().zip(&form.0) {
                    if coefficient != Scalar::ZERO {
                        sum.plus_scaled(wire, coefficient);
                    }
                }
            });
            number
        };
        let digest = self.rounds.run(state, |&value, key| {
            let input = alloc_linear(cs, value, &outputs);
            let output = s_box(cs, &input, None, key);
            outputs.push(output.wire());
            output.value()
        });
        alloc_linear(cs, digest, &outputs)
    }

    fn forms(&self) -> &[Form] {
        self.forms.get_or_init(|| {
            let mut state: State<Form> = (0..=self.arity()).map(Form::unit).collect();
            state[0] = Form(vec![self.tag]);
            let mut forms = Vec::new();
            let digest = self.rounds.run(state, |input, _| {
                forms.push(input.clone());
                Form::unit(self.arity() + forms.len())
            });
            forms.push(digest);
            forms
        })
    }
}

/// `(x + before)^5 + after`, in three rows.
#[inline(always)]
fn s_box<W: Wire>(
    cs: &mut impl Builder<Wire = W>,
    x: &Num<W>,
    before: Option<Scalar>,
    after: Scalar,
) -> Num<W> {
    let mut base = x.value();
    if let Some(key) = &before {
        base += key;
    }
    let mut square = base;
    square.square_assign();
    let mut fourth = square;
    fourth.square_assign();
    base *= &fourth;
    base += &after;

    let before = before.unwrap_or(Scalar::ZERO);
    let square = Num::alloc(cs, square);
    cs.enforce(|a, b, c| {
        a.plus(x.wire()).plus_constant(before);
        b.plus(x.wire()).plus_constant(before);
        c.plus(square.wire());
    });
    let fourth = Num::alloc(cs, fourth);
    cs.enforce(|a, b, c| {
        a.plus(square.wire());
        b.plus(square.wire());
        c.plus(fourth.wire());
    });
    let output = Num::alloc(cs, base);
    cs.enforce(|a, b, c| {
        a.plus(x.wire()).plus_constant(before);
        b.plus(fourth.wire());
        c.plus(output.wire()).plus_constant(-after);
    });
    output
}

/// All of the permutation that follows the first round's S-boxes.
struct Rounds {
    half_full: usize,
    /// The key added after each S-box. Those of the last round have none.
    keys: Vec<Scalar>,
    /// Dense matrices, column after column.
    mds: Vec<Scalar>,
    before_sparse: Vec<Scalar>,
    /// For each partial round, its matrix's first column and the rest of its first row.
    /// Elsewhere that matrix is the identity.
    sparse: Vec<(Vec<Scalar>, Vec<Scalar>)>,
}

impl Rounds {
    /// Returns element 1 of the final state. `s_box` gets an element and the key to add after it.
    #[inline]
    fn run<T: Linear>(&self, mut state: State<T>, mut s_box: impl FnMut(&T, Scalar) -> T) -> T {
        let width = state.len();
        let mut keys = self.keys.iter();
        let mut substitute = |elements: &mut [T]| {
            for element in elements {
                *element = s_box(element, *keys.next().unwrap_or(&Scalar::ZERO));
            }
        };
        let mix = |state: &[T], matrix: &[Scalar]| -> State<T> {
            matrix
                .chunks(width)
                .map(|column| T::dot(state, column))
                .collect()
        };

        for _ in 1..self.half_full {
            state = mix(&state, &self.mds);
            substitute(&mut state);
        }
        state = mix(&state, &self.before_sparse);
        for (column, row) in &self.sparse {
            substitute(&mut state[..1]);
            let first = T::dot(&state, column);
            let output = std::mem::replace(&mut state[0], first);
            for (element, factor) in state[1..].iter_mut().zip(row) {
                element.add_multiple(&output, factor);
            }
        }
        for _ in 1..self.half_full {
            substitute(&mut state);
            state = mix(&state, &self.mds);
        }
        substitute(&mut state);
        T::dot(&state, &self.mds[width..2 * width])
    }
}

/// What the linear layers can act on.
trait Linear: Sized {
    fn dot(elements: &[Self], factors: &[Scalar]) -> Self;
    fn add_multiple(&mut self, other: &Self, factor: &Scalar);
}

impl Linear for Scalar {
    #[inline]
    fn dot(elements: &[Self], factors: &[Scalar]) -> Self {
        dot(elements, factors)
    }

    #[inline]
    fn add_multiple(&mut self, other: &Self, factor: &Scalar) {
        // In place: copying an element just after blst wrote it stalls the processor.
        let mut product = *factor;
        product *= other;
        *self += &product;
    }
}

/// Coefficients of the constant one and of the S-boxes' outputs; zero past the end.
#[derive(Clone)]
struct Form(Vec<Scalar>);

impl Form {
    fn unit(index: usize) -> Self {
        let mut coefficients = vec![Scalar::ZERO; index];
        coefficients.push(Scalar::ONE);
        Self(coefficients)
    }
}

impl Linear for Form {
    fn dot(elements: &[Self], factors: &[Scalar]) -> Self {
        let mut sum = Self(Vec::new());
        for (element, factor) in elements.iter().zip(factors) {
            sum.add_multiple(element, factor);
        }
        sum
    }

    fn add_multiple(&mut self, other: &Self, factor: &Scalar) {
        self.0.resize(self.0.len().max(other.0.len()), Scalar::ZERO);
        for (sum, coefficient) in self.0.iter_mut().zip(&other.0) {
            *sum += coefficient * factor;
        }
    }
}
