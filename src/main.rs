//! The `sumout` command.

fn main() -> std::process::ExitCode {
    sumout::run_command_line()
}
