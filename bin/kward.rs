fn main() -> std::process::ExitCode {
    kward_client::main()
}
