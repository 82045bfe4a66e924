//! Gives the library the name that programs linked against ONNX Runtime ask the loader for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libonnxruntime.so.1");
        // The pool's threads outlive every session, so `dlclose` must leave their code in place.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
