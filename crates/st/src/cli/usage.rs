//! `st usage`.

use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use clap::error::ErrorKind;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use st_core::run::count;
use st_core::text::one_line;
use st_core::usage::{Grouping, UsageReport, UsageRow, UsageSum, short_count};
use st_os::dirs::Dirs;
use st_usage::Query;
use unicode_width::UnicodeWidthStr;

use super::ls::report::directory_text;
use super::ls::table::{Cell, Look, cut, lay_out};
use crate::output;

const DIM: &str = "2";
const FIGURES: [&str; 5] = ["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"];
const SHORT_FIGURES: [&str; 5] = ["IN", "OUT", "READ", "WRITE", "COST"];
/// In a narrow window a key keeps at least this many columns.
const LEAST_KEY: usize = 10;
/// In a window, further reasons are left to `--json`.
const REASONS_SHOWN: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The first day to count: 2026-12-01, today or yesterday
    #[arg(long, value_name = "DATE", value_parser = date)]
    since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = "DATE", value_parser = date)]
    until: Option<Date>,
    /// What each row is for
    #[arg(long, value_enum, default_value_t = By::Day)]
    by: By,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Day,
    Agent,
    Model,
    Project,
    Session,
}

fn date(text: &str) -> Result<Date, &'static str> {
    let today = || jiff::ZonedDateTime::now().date();
    let date = match text {
        "today" => Ok(today()),
        "yesterday" => today().yesterday(),
        _ if text.len() > "2026-12-01".len() => return Err("give a day alone, such as 2026-12-01"),
        _ => text.parse(),
    };
    date.map_err(|_| "give a date such as 2026-12-01, or today or yesterday")
}

pub fn run(Args { since, until, by, json }: Args) -> Result<ExitCode> {
    if let Some((since, until)) = since.zip(until).filter(|(since, until)| since > until) {
        let message = format!("--since {since} is after --until {until}; swap them\n");
        clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
    }
    let (by, heading) = match by {
        By::Day => (Grouping::Day, "DAY"),
        By::Agent => (Grouping::Agent, "AGENT"),
        By::Model => (Grouping::Model, "MODEL"),
        By::Project => (Grouping::Project, "PROJECT"),
        By::Session => (Grouping::Session, "SESSION"),
    };
    let query = Query { by, since, until, zone: TimeZone::system() };
    let report = st_daemon::usage::report(&Dirs::locate()?, &query)?;
    if json {
        return output::print_json(&report).map(|()| ExitCode::SUCCESS);
    }
    let look = Look::of_stdout();
    let mut lines = match report.rows.len() {
        0 if since.or(until).is_some() => vec!["No transcript has a request on those days.".into()],
        0 => vec!["No agent has left a transcript with a request in it.".into()],
        _ => table(&report, heading, look),
    };
    lines.extend(notes(&report, &query.zone, look));
    output::print(lines.join("\n") + "\n").map(|()| ExitCode::SUCCESS)
}

/// Where whole numbers do not fit the window they are rounded, and then keys are cut.
fn table(report: &UsageReport, heading: &str, look: Look) -> Vec<String> {
    let key = |row: &UsageRow, room: usize| match report.by {
        Grouping::Project => directory_text(&row.key, room),
        _ => cut(&row.key, room),
    };
    let figures = |headings: [&str; 5], show: fn(u64) -> String| {
        let sums = report.rows.iter().map(|row| &row.sum).chain([&report.total]);
        let row = |sum @ UsageSum { usage, .. }: &UsageSum| {
            let (read, written) =
                (usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
            let [input, output, read, written] =
                [usage.input_tokens, usage.output_tokens, read, written].map(show);
            [input, output, read, written, sum.cost_text()]
        };
        right_aligned([headings.map(Into::into)].into_iter().chain(sums.map(row)).collect())
    };
    let width = look.width.unwrap_or(usize::MAX);
    let room_beside = |figures: &[String]| width.saturating_sub(figures[0].len() + 2);
    let widest = report.rows.iter().map(|row| key(row, usize::MAX).width()).max().unwrap_or(0);
    let whole = Some(figures(FIGURES, count)).filter(|whole| room_beside(whole) >= widest);
    let figures = whole.unwrap_or_else(|| figures(SHORT_FIGURES, short_count));
    let room = room_beside(&figures).max(LEAST_KEY);

    let rows = report.rows.iter().map(|row| (key(row, room), about(row, report.by), ""));
    let (first, last) =
        ((heading.into(), String::new(), DIM), ("Total".into(), String::new(), "1"));
    let rows = [first].into_iter().chain(rows).chain([last]).zip(&figures);
    let cells = rows.map(|((key, about, sgr), figures)| {
        [Cell::new(&key, sgr), Cell::new(figures, sgr), Cell::new(&about, DIM)]
    });
    lay_out(&Vec::from_iter(cells), look)
}

fn right_aligned(rows: Vec<[String; 5]>) -> Vec<String> {
    let widths: [usize; 5] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    let line = |row: &[String; 5]| {
        Vec::from_iter(row.iter().zip(widths).map(|(text, width)| format!("{text:>width$}")))
            .join("  ")
    };
    rows.iter().map(line).collect()
}

fn about(row: &UsageRow, by: Grouping) -> String {
    let agents = row.agents.iter().filter(|_| by != Grouping::Agent).map(|it| it.name().to_owned());
    let project = row.project.as_ref().map(|project| directory_text(project, usize::MAX));
    Vec::from_iter(agents.chain(project)).join(" ")
}

fn notes(report: &UsageReport, zone: &TimeZone, look: Look) -> Vec<String> {
    let (mut lines, total) = (Vec::new(), &report.total);
    if !total.unknown.is_empty() {
        let shown = look.width.map_or(usize::MAX, |_| REASONS_SHOWN);
        lines.extend([String::new(), "Unknown, and so missing from any cost with a +:".into()]);
        lines.extend(
            total.unknown.iter().take(shown).map(|reason| format!("  {}", one_line(reason))),
        );
        lines
            .extend((total.unknown.len() > shown).then(|| "  and more, which --json lists".into()));
    }
    if let (None, Ok(dirs)) = (total.usd, Dirs::locate()) {
        let path = st_gate::prices::override_file(&dirs);
        lines.push(format!(
            "You can give a model's price in {}.",
            one_line(&path.to_string_lossy())
        ));
    }
    lines.extend((!report.subscriptions.is_empty()).then(String::new));
    let now = st_os::clock::wall();
    lines.extend(report.subscriptions.iter().flat_map(|it| look.sentence(&it.text(now, zone))));
    if !report.rows.is_empty() {
        let zone = one_line(&report.time_zone);
        let caution = format!(
            "An estimate from transcripts at list prices, not your bill. Days are in {zone}."
        );
        lines.push(String::new());
        lines.extend(look.sentence(&caution).iter().map(|line| look.paint(line, DIM)));
    }
    lines
}
