//! GPU threads for Rust kernels: PTX on the device, emulated on the host.
