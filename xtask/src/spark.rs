//! `cargo xtask spark`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_shell: &xshell::Shell, _args: &Args) -> anyhow::Result<()> {
    anyhow::bail!("`spark` is not implemented")
}
