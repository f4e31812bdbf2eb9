//! The `topicdesk` binary.

fn main() -> std::io::Result<std::process::ExitCode> {
    topicdesk::main()
}
