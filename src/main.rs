fn main() -> std::process::ExitCode {
    heddle_router::main()
}
