//! The flags that set limits, and showing or changing those of one gate.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use st_core::run::{Budget, LimitChange, LimitKind, Limits, Quota};
use st_daemon::control::Request;
use st_gate::control::{self, Opening, Order};
use st_os::dirs::Dirs;

use crate::{daemon, output};

#[derive(clap::Args)]
pub struct Change {
    /// Take a limit away
    #[arg(long, value_name = "LIMIT", value_parser = limit_kind())]
    remove: Vec<LimitKind>,
    /// Let one request go to fetch a new reading of a subscription's quota
    #[arg(long)]
    recheck_quota: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Requests sent to the provider, retries and titles included
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// Input, output and cache tokens together
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Dollars, at list prices
    #[arg(long, value_name = "X", value_parser = |text: &str| up_to(text, 1e9))]
    max_usd: Option<f64>,
    /// Minutes after the start at which requests are refused
    #[arg(long, value_name = "N")]
    max_minutes: Option<u64>,
    /// How full a subscription's five-hour or seven-day window may be
    #[arg(long, value_name = "PERCENT", value_parser = |text: &str| up_to(text, 100.0))]
    max_quota: Option<f64>,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        let Self { max_requests, max_tokens, max_usd, max_minutes, max_quota } = *self;
        Limits { max_requests, max_tokens, max_usd, max_minutes, max_quota }
    }
}

fn up_to(text: &str, most: f64) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (0.0..=most).contains(number));
    number.ok_or_else(|| format!("expected a number from 0 to {most}"))
}

pub fn limit_kind() -> impl TypedValueParser<Value = LimitKind> {
    PossibleValuesParser::new(LimitKind::ALL.map(LimitKind::name)).try_map(|name| {
        LimitKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or("not a limit")
    })
}

/// A contained run, or an agent under a budget.
pub struct Limited {
    pub dirs: Dirs,
    pub gate: PathBuf,
    pub opening: Opening,
    pub noun: &'static str,
    /// What `st attach` knows it by.
    pub terminal: String,
}

impl Change {
    /// `by` goes into the ledger.
    pub fn carry_out(self, limited: &Limited, by: &str, json: bool) -> Result<ExitCode> {
        let Limited { dirs, gate, opening, noun, terminal } = limited;
        let Self { remove, recheck_quota, limits } = self;
        let change = LimitChange { set: limits.limits(), remove, recheck_quota };
        let before = control::replay(gate, *opening, |_| ())?.budget();
        let was_at_limit = before.limit_reached.is_some();
        let budget = if change == LimitChange::default() {
            before
        } else {
            let instead = match *noun {
                "run" => format!(" here; st run resume {terminal} takes new ones"),
                _ => String::new(),
            };
            anyhow::ensure!(
                before.ended.is_none(),
                "the {noun} has ended, so its limits cannot be changed{instead}"
            );
            let may_raise = !daemon::ask::<bool>(dirs, &Request::UnderAgent)?;
            let order = Order { change, by: by.into(), may_raise };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(control::change_limits(gate, *opening, order))?
        };
        if json {
            output::print_json(&budget)?;
        } else {
            output::print(describe(&budget))?;
        }
        match (&budget.limit_reached, &budget.warning) {
            (Some(reached), _) => {
                let needs = |needed| format!("; it needs {}", reached.limit.show(needed));
                let enough = reached.needed.map(needs).unwrap_or_default();
                output::say(format!("The {noun} is waiting: {}{enough}.", reached.reason));
            }
            _ if was_at_limit => output::say(format!("Now tell it to go on: st attach {terminal}")),
            (_, Some(warning)) if budget.ended.is_none() => {
                output::say(format!("The {noun} is near its --max-{}.", warning.limit.name()));
            }
            _ => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(budget: &Budget) -> String {
    let now = st_os::clock::wall();
    let line = |kind: LimitKind| {
        let used = budget.used(kind, now).map_or("unknown".into(), |used| kind.figure(used));
        let limit = budget.limits.get(kind).map(|limit| format!(" of {}", kind.figure(limit)));
        format!("{:10}{used}{}\n", kind.name(), limit.as_deref().unwrap_or(", no limit"))
    };
    let applies =
        |kind: &LimitKind| *kind != LimitKind::Quota || budget.quota != Quota::NotApplicable;
    let mut text: String = LimitKind::ALL.into_iter().filter(applies).map(line).collect();
    if budget.reserved.tokens > 0 {
        let (flying, unknown) = (budget.in_flight, budget.unknown);
        text +=
            &format!("These include the worst case of {flying} in flight and {unknown} unknown.\n");
    }
    text
}
