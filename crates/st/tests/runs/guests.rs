//! The six agents besides Claude Code, each on the real program.

use std::os::unix::fs::symlink;

use serde_json::Value;
use st_core::listing::State;
use st_testkit::{Agent, Hold, Reply, files, programs};

use crate::harness::{Run, Site};
use crate::stop::all_gone;

const KEY: &str = "the-real-key-0123456789";
/// A command of the kind that agents ask about, unless they have been told never to.
const WORK: &str = "x=$(echo made); echo $x >made; git add -A; git commit -qm made; \
    echo \"key:$(env | cat - /proc/1/environ | grep -ac 'the-real-ke[y]')\"; \
    (trap '' HUP TERM; setsid sleep 9000 >/dev/null 2>&1 </dev/null &)";

/// Qwen Code loses the output of a command that ends as soon as it has printed, if the machine is busy.
fn shell(agent: Agent, command: &str) -> Reply {
    Reply::shell(&format!("{command}{}", if agent == Agent::QWEN { "; sleep 2" } else { "" }))
}

fn site_for(agent: Agent, key_variable: &str) -> Site {
    let site = Site::new();
    symlink(agent.program.path(), site.home.bin().join(agent.kind.name())).unwrap();
    symlink(programs::NODE.path(), site.home.bin().join("node")).unwrap();
    site.home.set_env(key_variable, KEY);
    site
}

/// From one command to a receipt, and on after a reboot.
fn works_contained(agent: Agent, key_variable: &str, settings: &str, more_flags: &[&str]) {
    let (site, name) = (site_for(agent, key_variable), agent.kind.name());
    site.commit(settings, "the project's own, and no settings at all\n");
    let (hold, url) = (Hold::new(), site.provider.url());
    site.provider.on("first task", [shell(agent, WORK), Reply::text("First done.").held(&hold)]);
    site.provider
        .on("second task", [shell(agent, "cat made | tr a-z A-Z"), Reply::text("Second done.")]);
    let (first, second) = ("--version is the first task", "-h is the second task");
    let launch = |command: &[&str], prompt: &str| {
        let with_prompt = site.home.st(&[&["run"], command, &["-d", "--", prompt]].concat());
        let resumes = command[0] == "resume";
        if agent != Agent::KIMI && !(resumes && [Agent::GEMINI, Agent::OPENCODE].contains(&agent)) {
            return with_prompt;
        }
        assert!(with_prompt.fails(1).contains("takes no prompt on its command line"));
        let started = site.home.st(&[&["run"], command, &["-d"]].concat());
        let window = site.home.pty(&["st", "attach", "job"]);
        window.wait_text(if resumes { "First done." } else { agent.ready });
        window.submit(prompt);
        site.provider.wait_request(prompt, |request| request.user_said(prompt));
        started
    };
    let flags = ["--yes", "--name=job", "--max-usd=20", "--allow-host=packages.example.com"];
    let started = launch(&[&[name, "--upstream", &url], &flags[..], more_flags].concat(), first);
    assert!(
        started.stderr.contains("turned off") && started.stderr.contains(key_variable),
        "{started:?}"
    );
    let run = Run { site: &site, id: started.ok().trim().into() };
    assert_eq!(run.plan().binary.declared_version.as_deref(), Some(agent.program.version));

    hold.wait_reached();
    let working = run.wait_state(State::Working);
    assert!(working.kind == name && working.hooked, "{working:?}");
    hold.release();
    run.wait_state(State::Done);
    assert_eq!(site.home.st(&["reply", "job"]).ok(), "First done.\n");
    let sent =
        site.provider.wait_request("the command's output", |request| request.contains("key:0"));
    assert!(sent.user_said(first) && sent.headers.iter().any(|(_, value)| value.ends_with(KEY)));
    assert!(site.home.st(&["send", "job", "hello"]).fails(1).contains("contained"));

    run.lose_power();
    launch(&["resume", "job"], second).ok();
    let sent = site.provider.wait_request("the earlier work", |request| {
        request.user_said(second) && request.contains("MADE")
    });
    assert!(sent.contains("First done."));
    run.wait_state(State::Done);
    assert_eq!(site.home.st(&["reply", "job"]).ok(), "Second done.\n");
    let processes = run.processes();
    assert_eq!(run.st("stop", &["--json"]).json()["status"], "stopped");
    assert!(all_gone(&processes));

    let report = run.st("report", &["--json"]).json();
    let (root, differences) = (&report["agents"][0], &report["differences"]);
    assert_eq!(report["gate"]["forwarded"], site.provider.requests().len(), "{report:#}");
    assert!(
        report["gate"]["refused"] == 0 && report["gate"]["usd"].as_f64() > Some(0.0),
        "{report:#}"
    );
    assert!(root["observed"]["messages"] == 4 && differences["unrecorded"] == 0, "{report:#}");
    let branches = run.st("apply", &[]).ok();
    assert_eq!(branches, format!("st/{}/root\n", run.id), "{}", run.st("diff", &["--stat"]).stdout);
    assert_eq!(site.git(&["diff", "--name-status", "main", branches.trim()]), "A\tmade");
    files::assert_nowhere(run.dir().path(), KEY);
    run.st("rm", &[]).ok();
}

#[test]
fn codex() {
    works_contained(
        Agent::CODEX,
        "OPENAI_API_KEY",
        ".codex/config.toml",
        &["--max-output-tokens=9000"],
    );
}

#[test]
fn gemini() {
    works_contained(Agent::GEMINI, "GEMINI_API_KEY", ".gemini/settings.json", &[]);
}

#[test]
fn opencode() {
    works_contained(Agent::OPENCODE, "MOONSHOT_API_KEY", "opencode.json", &["--model=kimi-k3"]);
}

#[test]
fn pi() {
    works_contained(Agent::PI, "ANTHROPIC_API_KEY", ".pi/settings.json", &[]);
}

#[test]
fn kimi() {
    works_contained(Agent::KIMI, "MOONSHOT_API_KEY", ".mcp.json", &[]);
}

#[test]
fn qwen() {
    works_contained(Agent::QWEN, "DASHSCOPE_API_KEY", ".qwen/settings.json", &[]);
}

fn passes_with(agent: Agent, choices: &[&str]) {
    let site = site_for(agent, "OPENAI_API_KEY");
    for choice in choices {
        site.plan(&["--agent", agent.kind.name(), choice]).st("probe", &[]).ok();
    }
}

#[test]
fn pi_passes_the_probe_on_the_other_apis() {
    passes_with(Agent::PI, &["--provider=openai", "--provider=google", "--model=lab/coder-9"]);
}

#[test]
fn opencode_passes_the_probe_on_the_other_apis() {
    passes_with(
        Agent::OPENCODE,
        &["--provider=anthropic", "--provider=openai", "--provider=google"],
    );
}

#[test]
fn codex_passes_the_probe_on_a_model_that_it_would_replace_and_on_one_that_it_would_run_fast() {
    passes_with(Agent::CODEX, &["--model=gpt-5.5", "--model=gpt-6-sol"]);
}

#[test]
fn an_agent_that_loads_a_projects_settings_or_starts_a_subagent_is_unsupported_with_the_reason() {
    let site = site_for(Agent::CODEX, "OPENAI_API_KEY");
    let run = site.plan(&["--agent=codex"]);
    run.replan(|plan| {
        plan.hidden.clear();
        plan.argv.retain(|word| word != "-c" && !word.contains("codex_tui"));
    });
    let probed = run.st("probe", &["--json"]);
    let report: Value = serde_json::from_str(&probed.stdout).unwrap();
    let reason = |name: &str| {
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"] == name).unwrap()["reason"].as_str().unwrap()
    };
    assert!(reason("nothing-planted").ends_with("mcp-server, settings"), "{report:#}");
    assert!(reason("subagents").contains("subagent ran"), "{report:#}");
    assert!(run.st("start", &["-d"]).fails(1).contains("Codex 0.177.3 is unsupported"));
}

#[test]
fn a_node_agent_is_pinned_with_every_file_of_its_dependencies_and_its_interpreter() {
    let site = site_for(Agent::KIMI, "MOONSHOT_API_KEY");
    let put = |name: &str, text: &str| site.home.write(format!("lib/node_modules/{name}"), text);
    put("@moonshot-ai/kimi-code/package.json", r#"{"dependencies": {"needed": "1"}}"#);
    let script = put("@moonshot-ai/kimi-code/main.mjs", "");
    put("needed/package.json", "{}");
    let pinned =
        || site.plan(&["--agent=kimi", "--program", script.to_str().unwrap()]).plan().binary;
    let first = pinned();
    assert!(first.bytes >= programs::NODE.path().metadata().unwrap().len());
    put("unrelated/index.js", "");
    assert_eq!(pinned().sha256, first.sha256);
    put("needed/deep/index.js", "");
    assert_ne!(pinned().sha256, first.sha256);
}

#[test]
fn what_an_agent_cannot_do_is_refused_with_the_reason() {
    let site = site_for(Agent::CODEX, "OPENAI_API_KEY");
    for (flags, why) in [
        ("--agent=copilot", "cannot run contained"),
        ("--agent=codex --workers=1", "subagents turned off"),
        ("--agent=codex --subscription", "only on an API key"),
        ("--agent=codex --provider=google", "may be openai, compatible"),
        ("--agent=codex --model=lab-9", "give --upstream"),
        ("--agent=codex --provider=compatible", "name one with --model"),
        ("--agent=codex --env=A=sk-proj-123", "holds a credential"),
    ] {
        let arguments = Vec::from_iter(["run", "plan"].into_iter().chain(flags.split(' ')));
        assert!(site.home.st(&arguments).fails(1).contains(why), "{flags}");
    }
    site.plan(&["--agent=codex", "--env=A=task-runner"]);
    symlink("/etc", site.home.project().join(".codex")).unwrap();
    let linked = site.try_plan(&["--agent=codex", "--include-uncommitted"]);
    assert!(linked.fails(1).contains(".codex is a link"));
}
