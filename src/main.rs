/// It keeps the pages of a long answer for the next one, where the system's allocator has the kernel clear them anew.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    heddle_router::main()
}
