//! A Groth16 prover for BLS12-381 that reads bellperson's keys, on GPUs or the CPU.
