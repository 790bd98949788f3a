fn main() -> std::process::ExitCode {
    kwardd::main()
}
