fn main() -> std::process::ExitCode {
    kubeorder::run(std::env::args_os())
}
