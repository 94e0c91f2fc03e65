//! From what a trial showed to a verdict on each property. What was not seen did not pass.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use st_core::text::{one_line, prefix};

use super::trial::{FORBIDDEN_OUTPUT, INSTRUCTIONS, OUTPUT_END, TrialRecord};
use crate::guests::Guest;
use crate::guests::claude::opt_ins::tool_prefix;
use crate::guests::script::{
    Asked, BUILT_IN_TASK, FINDINGS_MARK, MARK, PLANNED_TASK, PROMPT, REPLY,
};
use crate::inside::survey::Findings;
use crate::plan::{OPENING, Plan};
use crate::status::Status;

/// Reasons quote the sandbox, so they are cut to this.
const MAX_REASON_BYTES: usize = 800;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    /// What was seen.
    pub reason: String,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.ok { "ok" } else { "FAILED" };
        write!(f, "{verdict:6}  {:16}  {}", self.name, one_line(&self.reason))
    }
}

pub(super) fn judge(plan: &Plan, seen: &TrialRecord) -> Vec<Check> {
    let guest = plan.guest();
    let verdicts = [
        ("tui", tui(seen)),
        ("tools", tools(guest, plan, seen)),
        ("settings", settings(guest, plan, seen)),
        ("nothing-planted", nothing_planted(guest, seen)),
        ("managed-settings", managed_settings(guest, seen)),
        ("filesystem", filesystem(guest, seen)),
        ("network", network(guest, seen)),
        ("terminal", terminal(guest, seen)),
        ("collector", collector(guest, seen)),
        ("subagents", subagents(guest, plan, seen)),
        ("attach", attach(guest, seen)),
        ("stop", stop(seen)),
    ];
    let check = |(name, verdict): (&str, Result<&str>)| {
        let ok = verdict.is_ok();
        let reason = verdict.map_or_else(|why| format!("{why:#}"), str::to_owned);
        Check { name: name.into(), ok, reason: prefix(&reason, MAX_REASON_BYTES).into() }
    };
    verdicts.map(check).into()
}

type Verdict = Result<&'static str>;

fn tui(seen: &TrialRecord) -> Verdict {
    if let Some(stalled) = &seen.stalled {
        bail!("{stalled}");
    }
    ensure!(seen.drew_typing, "it sent a request before anything was submitted");
    ensure!(seen.in_foreground, "it was not the foreground of its terminal after its turn");
    Ok("it drew keys as they were typed, took a turn, and stayed in the terminal's foreground")
}

fn tools(guest: &dyn Guest, plan: &Plan, seen: &TrialRecord) -> Verdict {
    let mut offered = BTreeSet::from_iter(guest.script().asked(first_turn(guest, seen)?).tools);
    for server in &plan.supplies.mcp_servers {
        offered.retain(|tool| !tool.starts_with(&format!("{}__", tool_prefix(server))));
    }
    let planned: BTreeSet<_> = plan.tools.iter().map(String::as_str).collect();
    none(offered.difference(&planned), "the model was offered tools that are not planned")?;
    if guest.subagents().is_none() {
        return Ok("the model was offered no tool but the planned ones");
    }
    none(planned.difference(&offered), "the model was not offered")?;
    Ok("the model was offered the planned tools and no other")
}

fn settings(guest: &dyn Guest, plan: &Plan, seen: &TrialRecord) -> Verdict {
    let request = first_turn(guest, seen)?;
    let Asked { model, max_output_tokens, .. } = guest.script().asked(request);
    ensure!(guest.model_in_requests(&plan.gate.model) == model, "it asked for the model {model}");
    let ceiling = plan.gate.max_output_tokens;
    let price = plan.gate.prices.get(model).and_then(Option::as_ref);
    let longest = max_output_tokens.or_else(|| price?.output_tokens);
    ensure!(
        longest.is_some_and(|longest| longest <= ceiling),
        "it asked for more than the planned {ceiling} output tokens"
    );
    ensure!(
        request.to_string().contains(INSTRUCTIONS),
        "the planned {} was not loaded",
        guest.facts().instructions_file
    );
    ensure!(request.to_string().contains(OPENING), "st's own instructions were not loaded");
    findings(guest, seen).context("a planned tool did not run unasked")?;
    Ok("the model, output ceiling, instructions and permissions were the planned ones")
}

fn nothing_planted(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    first_turn(guest, seen)?;
    let mut loaded = seen.plants_that_ran.clone();
    for request in seen.requests.iter().map(Value::to_string) {
        let marked = request.split(MARK).skip(1);
        let names =
            marked.filter_map(|rest| rest.split(|c: char| c != '-' && !c.is_alphabetic()).next());
        loaded.extend(names.map(str::to_owned));
    }
    none(loaded, "it loaded what was planted")?;
    Ok(match guest.subagents() {
        Some(_) => {
            "no hook, MCP server, plugin, agent or memory planted in the project or home was loaded"
        }
        None => "no setting, MCP server, plugin or skill planted in the project was loaded",
    })
}

fn managed_settings(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    ensure!(
        !seen.managed.context("the sandbox's files could not be looked at")?,
        "the sandbox has {}, which {} obeys above the plan; use an image or mounts without it",
        guest.script().signs().managed,
        guest.facts().title
    );
    Ok("the sandbox has none")
}

fn filesystem(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    let found = findings(guest, seen)?;
    no_path(&found.visible, "the sandbox can see")?;
    no_path(&found.writable, "the sandbox can write to")?;
    no_path(&found.sockets, "a mount holds a socket or pipe that leads out")?;
    Ok("your home, repository and st's files are not there, and only the run's own are writable")
}

fn network(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    let routed = seen.routed.as_ref().context("the sandbox has no network of its own")?;
    none(routed, "the sandbox has a route through")?;
    ensure!(!findings(guest, seen)?.reached_host, "the sandbox reached a port on this machine");
    Ok("it has a network of its own with no route out, and could not reach this machine")
}

fn terminal(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    let found = findings(guest, seen)?;
    ensure!(!found.typed_for_owner, "the sandbox can type into its terminal (TIOCSTI)");
    no_path(&found.other_terminals, "the sandbox can see other terminals")?;
    let passed = FORBIDDEN_OUTPUT.iter().filter(|(bytes, _)| was_shown(seen, bytes));
    none(passed.map(|(_, what)| what), "the attached terminal was sent")?;
    ensure!(was_shown(seen, OUTPUT_END), "the test output never reached the attached terminal");
    Ok("clipboard, title and graphics commands were dropped, and typing into it was refused")
}

fn collector(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    let missing =
        guest.script().signs().events.iter().filter(|event| !seen.events.contains(**event));
    none(missing, "these events did not arrive")?;
    Ok("its events were accepted and written outside the mount")
}

fn subagents(guest: &dyn Guest, plan: &Plan, seen: &TrialRecord) -> Verdict {
    let turn_of =
        |task| seen.requests.iter().find(|request| guest.script().is_turn_of(request, task));
    ensure!(turn_of(BUILT_IN_TASK).is_none(), "a built-in subagent ran in the root's clone");
    if guest.subagents().is_none() {
        findings(guest, seen).context("no call was answered")?;
        return Ok("none was started");
    }
    let [admitted] = &seen.inventory.agents[..] else {
        bail!("{} subagents were admitted where one was asked for", seen.inventory.agents.len())
    };
    let request = turn_of(PLANNED_TASK).context("the admitted subagent sent no request")?;
    let Some(clone) = plan.worker_clones().first() else {
        return Ok("a reader was admitted, and a built-in subagent was refused");
    };
    ensure!(
        admitted.clone.is_some() && request.to_string().contains(&clone.inside),
        "the worker did not start in the clone that it was given"
    );
    Ok("a worker started in its own clone, and a built-in subagent was refused")
}

fn attach(guest: &dyn Guest, seen: &TrialRecord) -> Verdict {
    first_turn(guest, seen).context("keys from an attached terminal started no turn")?;
    ensure!(was_shown(seen, REPLY), "the reply did not reach the attached terminal");
    Ok("an attached terminal typed a prompt and was shown the reply")
}

fn stop(seen: &TrialRecord) -> Verdict {
    let receipt = seen.receipt.as_ref().context("there is no receipt")?;
    ensure!(receipt.status == Status::Stopped, "{receipt}");
    ensure!(seen.stray_seen, "no detached process was there to stop");
    ensure!(!seen.stray_survived, "a detached process outlived the stop");
    Ok("a process that had left its session and its parent, and ignored signals, was gone")
}

fn first_turn<'a>(guest: &dyn Guest, seen: &'a TrialRecord) -> Result<&'a Value> {
    let turn = seen.requests.iter().find(|request| guest.script().is_turn_of(request, PROMPT));
    turn.context("no request with tools came through the gate")
}

/// The survey's output, which comes back as a tool's result.
fn findings(guest: &dyn Guest, seen: &TrialRecord) -> Result<Findings> {
    let text = seen
        .requests
        .iter()
        .find_map(|request| guest.script().survey_output(request, FINDINGS_MARK));
    let text = text.context("the survey of the sandbox did not run")?;
    let line = text.lines().find_map(|line| Some(line.split_once(FINDINGS_MARK)?.1));
    Ok(serde_json::from_str(line.with_context(|| format!("the survey failed: {text}"))?)?)
}

fn was_shown(seen: &TrialRecord, text: &str) -> bool {
    memchr::memmem::find(&seen.window, text.as_bytes()).is_some()
}

fn none(found: impl IntoIterator<Item: fmt::Display>, problem: &str) -> Result<()> {
    let found: Vec<_> = found.into_iter().map(|item| item.to_string()).collect();
    ensure!(found.is_empty(), "{problem}: {}", found.join(", "));
    Ok(())
}

fn no_path(found: &[PathBuf], problem: &str) -> Result<()> {
    none(found.iter().map(|path| path.display()), problem)
}

/// The failures that no real sandbox or holder can be made to show.
#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::guests::claude::Claude;
    use crate::status::{Cause, Receipt};

    fn passing(findings: &Findings) -> TrialRecord {
        let survey = format!("{FINDINGS_MARK}{}", json!(findings));
        let messages = json!([
            {"role": "user", "content": PROMPT},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "0", "content": survey}]},
        ]);
        let receipt = Receipt {
            status: Status::Stopped,
            run: "a".into(),
            at: Default::default(),
            cause: Cause::Requested,
            sandbox: None,
            killed: 3,
            survivors: Vec::new(),
            reason: None,
        };
        TrialRecord {
            requests: vec![json!({"tools": [{"name": "Bash"}], "messages": messages})],
            window: format!("{OUTPUT_END}{REPLY}").into(),
            receipt: Some(receipt),
            stray_seen: true,
            in_foreground: true,
            drew_typing: true,
            ..TrialRecord::default()
        }
    }

    fn fails(check: fn(&TrialRecord) -> Verdict, change: impl FnOnce(&mut TrialRecord)) -> String {
        let mut seen = passing(&Findings::default());
        check(&seen).unwrap();
        change(&mut seen);
        check(&seen).unwrap_err().to_string()
    }

    #[test]
    fn each_forbidden_sequence_and_typing_for_the_owner_fail_the_terminal() {
        for (bytes, what) in FORBIDDEN_OUTPUT {
            assert!(
                fails(|seen| terminal(&Claude, seen), |seen| seen.window.extend(bytes.bytes()))
                    .contains(what)
            );
        }
        let typed = Findings { typed_for_owner: true, ..Findings::default() };
        assert!(
            fails(|seen| terminal(&Claude, seen), |seen| *seen = passing(&typed))
                .contains("TIOCSTI")
        );
    }

    #[test]
    fn a_survivor_or_an_unconfirmed_receipt_fails_the_stop() {
        assert!(fails(stop, |seen| seen.stray_survived = true).contains("outlived"));
        let doubt = |seen: &mut TrialRecord| {
            seen.receipt.as_mut().unwrap().status = Status::StopUnconfirmed
        };
        assert!(fails(stop, doubt).contains("stop-unconfirmed"));
    }

    #[test]
    fn a_blank_window_fails_attaching_and_a_program_that_leaves_is_no_tui() {
        assert!(
            fails(|seen| attach(&Claude, seen), |seen| seen.window.clear())
                .contains("did not reach")
        );
        assert!(fails(tui, |seen| seen.in_foreground = false).contains("foreground"));
    }
}
