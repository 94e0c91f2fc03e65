//! `st run ls`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use st_core::agent::AgentKind;
use st_core::run::{Amount, Budget, Limits, count, dollars};
use st_core::time::Timestamp;
use st_gate::control;
use st_os::dirs::Dirs;
use st_run::plan::Plan;
use st_run::status::Phase;
use st_run::store::RunDir;

use super::print;
use crate::cli::ls::report::directory_text;
use crate::cli::ls::table::{self, Cell, Look};
use crate::output::{print_json, say};

/// It is left out of a window that would show less than this of the repository.
const PLANNED_COLUMN: usize = 5;
const LEAST_REPOSITORY: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    id: String,
    name: String,
    agent: Option<AgentKind>,
    status: Phase,
    spend: Option<Spend>,
    created: Option<Timestamp>,
    repository: Option<PathBuf>,
    /// Why its plan or its ledger cannot be read.
    error: Option<String>,
}

/// By the gate's ledger.
#[derive(Serialize)]
struct Spend {
    requests: u64,
    #[serde(flatten)]
    settled: Amount,
    /// The worst case of the requests that have no figures.
    reserved: Amount,
    limits: Limits,
}

pub fn run(Args { json }: Args) -> Result<ExitCode> {
    let rows: Vec<Row> = RunDir::all(&Dirs::locate()?).iter().map(Row::of).collect();
    if json {
        print_json(&serde_json::json!({ "runs": rows }))?;
    } else if rows.is_empty() {
        say("No runs. `st run claude` starts one.");
    } else {
        let headings = ["RUN", "STATUS", "NAME", "AGENT", "SPEND", "PLANNED", "REPOSITORY"];
        let look = Look::of_stdout();
        let room = look.width.map(|width| (width / 4).max(LEAST_REPOSITORY));
        let cells = rows.into_iter().map(|row| row.cells(room));
        let lines = [headings.map(String::from)].into_iter().chain(cells);
        let mut lines = Vec::from_iter(lines.map(|line| line.map(|text| Cell::new(&text, ""))));
        table::make_room(&mut lines, &[PLANNED_COLUMN], LEAST_REPOSITORY, look);
        table::lay_out(&lines, look).into_iter().try_for_each(print)?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Row {
    fn of(run: &RunDir) -> Self {
        let (id, status) = (run.id().to_owned(), Phase::of(run));
        let (agent, spend, created, repository, error) = Default::default();
        let mut row =
            Self { name: id.clone(), id, agent, status, spend, created, repository, error };
        let read = Plan::of(run).and_then(|plan| {
            row.name = plan.name.unwrap_or_else(|| row.id.clone());
            (row.agent, row.created) = (Some(plan.agent), Some(plan.created));
            row.repository = Some(plan.repository.path);
            let Budget { forwarded, settled, reserved, limits, .. } =
                control::replay(&run.gate(), &plan.gate, |_| ())?.budget();
            row.spend = Some(Spend { requests: forwarded, settled, reserved, limits });
            Ok(())
        });
        Self { error: read.err().map(|error| format!("{error:#}")), ..row }
    }

    /// A script gets the repository's whole path, and a window as much as it has `room` for.
    fn cells(self, room: Option<usize>) -> [String; 7] {
        let place = self.repository.map(|path| path.display().to_string());
        let place = place.map(|path| room.map(|room| directory_text(&path, room)).unwrap_or(path));
        let place = self.error.or(place);
        [
            self.id.clone(),
            self.status.to_string(),
            if self.name == self.id { "-".into() } else { self.name },
            self.agent.map_or("-", AgentKind::name).into(),
            self.spend.map_or("unknown".into(), |spend| spend.text()),
            self.created.and_then(local_time).unwrap_or_default(),
            place.unwrap_or_default(),
        ]
    }
}

impl Spend {
    /// `+` marks a figure that leaves out requests in flight or cut off.
    fn text(&self) -> String {
        let more = if self.reserved.tokens > 0 { "+" } else { "" };
        let limit = self.limits.max_usd.map(|limit| format!(" of {}", dollars(limit)));
        match self.settled.usd {
            Some(usd) => format!("{}{more}{}", dollars(usd), limit.unwrap_or_default()),
            None => format!("{}{more} tokens", count(self.settled.tokens)),
        }
    }
}

fn local_time(at: Timestamp) -> Option<String> {
    let at = jiff::Timestamp::from_millisecond(at.0).ok()?;
    Some(at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string())
}
