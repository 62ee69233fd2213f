//! Multi-scalar multiplication in BLS12-381 G1 and G2, on the GPU.
