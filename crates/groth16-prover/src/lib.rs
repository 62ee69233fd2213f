//! A Groth16 prover for BLS12-381 that reads bellperson's keys, on GPUs or the CPU.
//!
//! A [`Prover`] loads one key once and then proves batches of [`r1cs_synth::Witness`]es for that
//! key's [`r1cs_synth::Shape`]. Every proof is blinded afresh and verified before it is returned.
//! Keys and proofs have bellperson's bytes, so either side reads what the other wrote.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use groth16_prover::{Backend, KeyFile, Proof, Prover, Result};
//! use r1cs_synth::{Shape, Witness};
//!
//! fn prove(shape: Shape, witnesses: &[Witness]) -> Result<Vec<Proof>> {
//!     let key = KeyFile::open("circuit.params")?;
//!     let prover = Prover::new(&Backend::Cpu, key, Arc::new(shape), |_| ())?;
//!     prover.prove(witnesses, |_| ()).into_proofs()
//! }
//! ```
//!
//! A prover keeps within the [`RamLimit`] and each device's free memory, and [`Limits`] can narrow
//! both. A [`Control`] cancels work, or gives it a [`Priority`] over other work on the same cards.
//!
//! [`generate_test_key`] makes a key for any shape. Whoever runs it could forge proofs, so such
//! keys are for tests and benchmarks only.

#![forbid(unsafe_code)]

mod backend;
mod control;
mod cpu;
mod domain;
mod engine;
mod error;
mod gpu;
mod key;
mod keygen;
mod layout;
mod limits;
mod point;
mod pool;
mod progress;
mod proof;
mod prover;
mod ram;
mod retry;
mod schedule;

pub use backend::Backend;
pub use control::{Control, Priority};
pub use engine::{Job, Rows};
pub use error::{Error, KeyFault, Result, Suspect};
pub use gpu::{MemoryPlan, Placement};
pub use key::{KeyFile, VerifyingKey};
pub use keygen::generate_test_key;
pub use layout::{Layout, Query, Support};
pub use limits::Limits;
pub use point::Group;
pub use progress::{Progress, Stage, Timings};
pub use proof::{Blinding, Proof};
pub use prover::{Proved, Prover};
pub use ram::{RamLimit, RamSource};
pub use retry::MAX_ATTEMPTS;
