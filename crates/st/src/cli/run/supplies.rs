//! The flags that bring things of the owner's into a run, and the questions that stand for them.

use std::path::Path;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use st_core::text::one_line;
use st_run::supplies::{self, Wanted};

use crate::output::{confirm, say};

const HEADING: &str = "Toolchains and opt-ins";

#[derive(clap::Args)]
pub struct SupplyFlags {
    /// Bring in `tools` (the toolchains, dependencies and caches that the project needs),
    /// `registries` (their hosts), or single items
    #[arg(long, value_name = "ITEM", value_delimiter = ',', help_heading = HEADING)]
    #[arg(value_parser = PossibleValuesParser::new(supplies::names()))]
    with: Vec<String>,
    /// A shell command to run in the sandbox before the agent, such as 'npm ci'
    #[arg(long, value_name = "CMD", help_heading = HEADING)]
    setup: Option<String>,
    /// One of your skills or the project's; give one for each
    #[arg(long = "skill", value_name = "NAME", help_heading = HEADING)]
    skills: Vec<String>,
    /// One of your slash commands or the project's; give one for each
    #[arg(long = "command", value_name = "NAME", help_heading = HEADING)]
    commands: Vec<String>,
    /// One of your MCP servers or the project's, to run in the sandbox; give one for each
    #[arg(long = "mcp", value_name = "NAME", help_heading = HEADING)]
    mcp_servers: Vec<String>,
    /// Follow the @imports of the project's instructions, within the repository
    #[arg(long, help_heading = HEADING)]
    imports: bool,
    #[arg(skip)]
    pub profiles: Vec<String>,
}

impl From<SupplyFlags> for Wanted {
    fn from(flags: SupplyFlags) -> Self {
        let SupplyFlags { with, setup, skills, commands, mcp_servers, imports, profiles } = flags;
        Self { with, setup, skills, commands, mcp_servers, imports, profiles }
    }
}

/// Asks about each item by itself, unless the owner has said already what they want.
pub fn ask(top: &Path, wanted: &mut Wanted) -> Result<()> {
    if !wanted.with.is_empty() {
        return Ok(());
    }
    let offers = supplies::offers(top)?;
    for offer in &offers {
        let question = format!("{}: {}.\n  Bring it in?", offer.name, one_line(&offer.what));
        wanted.with.extend((confirm(&question) == Some(true)).then(|| offer.name.into()));
    }
    if !offers.is_empty() {
        let chosen = if wanted.with.is_empty() { supplies::NONE } else { &wanted.with.join(",") };
        say(format_args!(
            "Next time, --with {chosen} gives these answers; a profile can keep it.\n"
        ));
    }
    Ok(())
}
