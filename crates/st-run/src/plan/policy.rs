//! The gate's part of a plan, for one agent and its provider.

use anyhow::{Context, Result, ensure};
use st_gate::{Choices, Policy};
use st_os::dirs::Dirs;

use crate::guests::Guest;
use crate::guests::providers::ANTHROPIC;

/// For a model that is not in the price table. Nearly all take this.
const USUAL_CEILING: u64 = 32_000;

pub(super) fn make(dirs: &Dirs, guest: &dyn Guest, mut choices: Choices) -> Result<Policy> {
    let (provider, is_single) = (guest.provider(), guest.subagents().is_none());
    let unplaced = || {
        format!("st does not know who serves {:?}; give --upstream or --provider", choices.model)
    };
    choices.upstream =
        Some(choices.upstream.take().or(provider.url.map(str::to_owned)).with_context(unplaced)?);
    ensure!(
        !(is_single && choices.subscription),
        "{} runs contained only on an API key; leave out --subscription",
        guest.facts().title
    );
    choices.workspace.take_if(|_| provider.name != ANTHROPIC.name);
    choices.model = guest.resolve_model(&choices.model)?;
    choices.worker_model = guest.resolve_model(&choices.worker_model)?;
    let (is_chosen, most) = (choices.max_output_tokens.is_some(), guest.facts().max_output_tokens);
    let mut policy =
        Policy::new(dirs, guest.api(), choices, |model| guest.model_in_requests(model))?;
    if is_single && !is_chosen {
        let price = policy.prices.get(&policy.model).and_then(Option::as_ref);
        let longest = price.and_then(|price| price.output_tokens);
        policy.max_output_tokens = longest.unwrap_or(USUAL_CEILING).min(most);
    }
    ensure!(
        (1..=most).contains(&policy.max_output_tokens),
        "--max-output-tokens must be from 1 to {most}"
    );
    Ok(policy)
}
