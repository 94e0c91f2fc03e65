//! The list: a row for each terminal and each agent of every machine, waiting first.

use st_core::ids::TerminalId;
use st_core::listing::{Agent, Elsewhere, Restorable, State, Terminal};
use st_core::text::one_line;
use st_core::time::Timestamp;

use super::fleet::Source;
use crate::cli::ls::all::urgency;
use crate::cli::ls::report;

#[derive(Clone)]
pub enum What {
    Terminal(Terminal),
    Elsewhere(Elsewhere),
    Lost(Restorable),
}

/// Its texts are safe to draw.
#[derive(Clone)]
pub struct Row {
    pub source: usize,
    /// With `source`, the same for as long as the row lasts.
    pub id: String,
    pub what: What,
    pub name: String,
    pub kind: String,
    /// `None` without an agent, and while its machine is out of reach.
    pub state: Option<State>,
    pub state_text: String,
    pub since: Option<Timestamp>,
    /// Its cost and its context. Both are empty without them.
    pub usage: [String; 2],
    pub directory: String,
    pub branch: String,
    pub detail: String,
}

impl Row {
    pub fn key(&self) -> (usize, String) {
        (self.source, self.id.clone())
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        if let What::Terminal(terminal) = &self.what { Some(terminal) } else { None }
    }

    pub fn terminal_id(&self) -> Option<TerminalId> {
        self.terminal().map(|terminal| terminal.id.clone())
    }

    pub fn agent(&self) -> Option<&Agent> {
        match &self.what {
            What::Terminal(terminal) => terminal.agent.as_ref(),
            What::Elsewhere(other) => Some(&other.agent),
            What::Lost(_) => None,
        }
    }

    pub fn waits_in_a_pane(&self) -> bool {
        matches!(&self.what, What::Elsewhere(other) if other.pane.is_some())
            && self.state == Some(State::Waiting)
    }

    /// Whether each word of `filter` is somewhere in it, in any case.
    pub fn matches(&self, filter: &str) -> bool {
        let texts =
            [&self.name, &self.kind, &self.state_text, &self.directory, &self.branch, &self.detail];
        let has = |word: &str| texts.iter().any(|text| text.to_lowercase().contains(word));
        filter.to_lowercase().split_whitespace().all(has)
    }

    fn new(index: usize, source: &Source, what: What) -> Self {
        let (id, name, directory) = match &what {
            What::Terminal(it) => (it.id.to_string(), it.name.clone(), it.cwd.as_str()),
            What::Lost(it) => (it.id.to_string(), it.name.clone(), it.cwd.as_str()),
            What::Elsewhere(it) => (
                format!("{} {}", it.pid, it.agent.session_id.as_deref().unwrap_or_default()),
                report::whereabouts(it),
                it.cwd.as_deref().unwrap_or_default(),
            ),
        };
        let machine = source.machine.as_ref().map(|it| format!("{}:", it.name)).unwrap_or_default();
        let mut row = Self {
            source: index,
            id,
            name: one_line(&(machine + &name)),
            directory: one_line(directory),
            kind: "-".into(),
            state: None,
            state_text: "lost".into(),
            since: None,
            usage: Default::default(),
            branch: String::new(),
            detail: "st restore reopens it".into(),
            what,
        };
        if let What::Terminal(it) = &row.what {
            row.state_text = it.exit_code.map_or("running".into(), |code| format!("exited {code}"));
            row.since = it.exit_code.is_none().then_some(it.started);
            let run = it.run_id.as_ref().map(|run| format!("contained run {run}"));
            row.detail = one_line(&run.unwrap_or_else(|| it.command.join(" ")));
            if let Some(git) = &it.git {
                row.branch = one_line(git.branch.as_deref().unwrap_or("(detached)"));
                row.branch
                    .extend((git.files > 0).then(|| format!(" +{} -{}", git.added, git.removed)));
            }
        }
        if let Some(agent) = row.agent().cloned() {
            row.state_text =
                format!("{}{}", agent.state.name(), if agent.stale { "?" } else { "" });
            (row.kind, row.detail) = (one_line(&agent.kind), one_line(&report::detail(&agent)));
            (row.state, row.since) = (Some(agent.state), Some(agent.since));
            if agent.usage.is_some() && source.trouble.is_none() {
                row.usage = report::usage_texts(Some(&agent));
            }
        }
        if source.trouble.is_some() {
            row.detail = format!("was {} when last in reach", row.state_text);
            (row.state, row.state_text, row.since) = (None, "unknown".into(), None);
        }
        row
    }
}

pub fn all(sources: &[Source]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let Some(listing) = &source.listing else { continue };
        let all = (listing.terminals.iter().cloned().map(What::Terminal))
            .chain(listing.elsewhere.iter().cloned().map(What::Elsewhere))
            .chain(listing.restorable.iter().cloned().map(What::Lost));
        rows.extend(all.map(|what| Row::new(index, source, what)));
    }
    rows.sort_by_key(|row| {
        let is_away = sources[row.source].trouble.is_some() || matches!(row.what, What::Lost(_));
        (is_away, urgency(row.agent()), row.state.is_none())
    });
    rows
}
