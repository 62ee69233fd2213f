//! CUDA devices, streams and typed buffers, with an emulated twin.
