//! Grotto's GPU kernels, in Rust.
