//! Generates the same messages as the product's build.

const FOLDER: &str = "../src/wire/proto";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let files = ["ipc.proto", "records.proto", "client.proto", "tracker.proto"];
    prost_build::Config::new().bytes(["."]).compile_fds(protox::compile(files, [FOLDER])?)?;
    Ok(())
}
