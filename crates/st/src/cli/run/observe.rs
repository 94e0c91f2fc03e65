//! `st run observe`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use st_run::guests::Subagents;
use st_run::guests::claude::Claude;
use st_run::observe::{Observation, Sources};

#[derive(clap::Args)]
pub struct Args {
    /// The session's own transcript
    #[arg(long, value_name = "FILE")]
    root: PathBuf,
    /// A subagent's transcript; give one for each
    #[arg(long = "child", value_name = "FILE", num_args = 1..)]
    children: Vec<PathBuf>,
    /// Hook payloads, one per line, at most 1 MiB in all
    #[arg(long, value_name = "FILE")]
    hooks: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { root, children, hooks, json }: Args) -> Result<ExitCode> {
    let observation = Claude.observe(&Sources { root, children, hooks, session_id: None })?;
    match print(&observation, json) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// As it is made, since the JSON has a hash for every message.
fn print(observation: &Observation, json: bool) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    if json {
        serde_json::to_writer(&mut out, observation)?;
        writeln!(out)?;
    } else {
        write!(out, "{observation}")?;
    }
    out.flush()
}
