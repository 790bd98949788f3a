//! Writes a man page for each program and command into the folder given.

fn main() -> std::io::Result<()> {
    let folder =
        std::env::args_os().nth(1).ok_or(std::io::Error::other("give a folder to write to"))?;
    [kward_client::command(), kwardd::command()]
        .into_iter()
        .try_for_each(|command| clap_mangen::generate_to(command, &folder))
}
