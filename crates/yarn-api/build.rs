//! Turns our message definitions into Rust. protox reads them, so a build needs no `protoc`.

const FOLDER: &str = "src/proto";
const FILES: [&str; 5] = ["records.proto", "client.proto", "master.proto", "admin.proto", "tracker.proto"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for file in FILES {
        println!("cargo::rerun-if-changed={FOLDER}/{file}");
    }
    prost_build::Config::new().bytes(["."]).compile_fds(protox::compile(FILES, [FOLDER])?)?;
    Ok(())
}
