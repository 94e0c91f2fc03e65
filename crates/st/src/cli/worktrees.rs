//! `st worktrees`.

use std::process::ExitCode;

use anyhow::Result;
use st_core::review::WorktreeInfo;
use st_os::dirs::Dirs;
use st_review::worktree::Worktree;

use super::ls::table::{Cell, Look, lay_out};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let (all, problems) = Worktree::all(&dirs);
    let all: Vec<_> = all.iter().map(|worktree| worktree.info(&dirs)).collect();
    if args.json {
        output::print_json(&serde_json::json!({ "worktrees": all }))?;
    } else if all.is_empty() {
        output::print("No worktrees. Make one with st new --worktree claude.\n")?;
    } else {
        let headings = ["NAME", "BRANCH", "INTO", "TERMINAL", "PATH"].map(|it| Cell::new(it, "2"));
        let rows: Vec<_> = [headings].into_iter().chain(all.iter().map(row)).collect();
        output::print(lay_out(&rows, Look::of_stdout()).join("\n") + "\n")?;
    }
    problems.iter().for_each(|problem| output::say(format_args!("st: {problem:#}")));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn row(worktree: &WorktreeInfo) -> [Cell; 5] {
    let missing = if worktree.missing { " (deleted)" } else { "" };
    [
        Cell::new(&worktree.name, "1"),
        Cell::new(&worktree.branch, ""),
        Cell::new(worktree.target.as_deref().unwrap_or("-"), ""),
        Cell::new(worktree.terminal.as_ref().map_or("-", |id| id.as_str()), "2"),
        Cell::new(&format!("{}{missing}", worktree.path), ""),
    ]
}
