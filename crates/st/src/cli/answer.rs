//! `st answer`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::text::one_line;
use st_core::wire::{Pick, Request};
use st_os::dirs::Dirs;

use crate::remote::Remote;
use crate::{daemon, target};

#[derive(clap::Args)]
pub struct Args {
    /// A name, an id, the start of either, or MACHINE:TERM
    #[arg(value_name = "TERM")]
    terminal: String,
    /// allow, deny, or numbers from the prompt's choices in st ls --json, such as 2 or 1,3
    choice: Pick,
    /// Answer only the prompt with this id [default: the one that is open now]
    #[arg(long, value_name = "ID")]
    prompt: Option<String>,
    /// Your own words, for deny or for a choice that takes a text
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
}

pub fn run(Args { terminal, choice, prompt, text }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    target::only_for_people(&dirs, "answer a prompt")?;
    let (machine, wanted) = match target::elsewhere(&dirs, &terminal)? {
        Some((machine, wanted)) => (Remote::open(&dirs, &machine)?, wanted.to_owned()),
        None => {
            let id = daemon::find_terminal(&dirs, &terminal)?.id.to_string();
            (Remote::local(&dirs)?, id)
        }
    };
    let listed = machine.terminal(&wanted)?;
    let answer = || {
        let open = listed.agent.iter().flat_map(|agent| &agent.prompts).map(|it| it.id.clone());
        let prompts: Vec<_> = prompt.map_or_else(|| open.collect(), |id| vec![id]);
        ensure!(
            !prompts.is_empty() || listed.run_id.is_some(),
            "no prompt is open there, so nothing was typed"
        );
        let (terminal, stamp) = (listed.id.clone(), machine.stamp()?);
        machine.act(Request::AnswerPrompt { terminal, prompts, pick: choice, text, stamp })
    };
    answer().with_context(|| format!("cannot answer {}", one_line(&listed.name)))?;
    Ok(ExitCode::SUCCESS)
}
