//! The service through its socket. Most tests script the provers, and assert only orders of events.

mod calls;
mod harness;
mod keys;
mod life;
mod queue;
mod real;
mod script;
