//! Turns the message definitions into Rust. protox reads them, so a build needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/ipc.proto");
    prost_build::Config::new().bytes(["."]).compile_fds(protox::compile(["ipc.proto"], ["src"])?)?;
    Ok(())
}
