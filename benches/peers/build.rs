//! Compiles the shim over sppark, and links the CUDA and C++ run-time libraries statically.

fn main() {
    sppark::build::ccmd()
        .define("FEATURE_BLS12_381", None)
        .define("__BLST_PORTABLE__", None)
        .file("cuda/shim.cu")
        .compile("shim");

    let toolkit = std::env::var("CUDA_HOME").expect("CUDA_HOME names the CUDA toolkit's folder");
    println!("cargo::rustc-link-search=native={toolkit}/targets/x86_64-linux/lib");
    println!("cargo::rustc-link-arg=-l:libstdc++.a");
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
}
