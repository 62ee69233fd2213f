//! Declares the setting with which `cargo xtask kernels` picks the module to compile.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(ptx_module, values(any()))");
    println!("cargo::rerun-if-changed=build.rs");
}
