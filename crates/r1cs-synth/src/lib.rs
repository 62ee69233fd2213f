#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bellpepper;
mod bitmap;
mod builder;
mod combination;
mod digest;
mod error;
mod evaluate;
pub mod gadgets;
mod shape;
mod witness;

pub use bellpepper::{check_circuit, constraint_path};
pub use builder::{Builder, Wire};
pub use combination::Combination;
pub use error::Error;
pub use evaluate::Rows;
pub use shape::{Block, Instance, Matrix, Shape, ShapeBuilder, Term, Variable};
pub use witness::{Witness, WitnessBuilder};
