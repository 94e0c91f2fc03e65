//! A first prompt, a run's name, and its spend in the list.

use st_run::status::Phase;
use st_testkit::{Ran, Reply};

use crate::harness::{Run, Site};

#[test]
fn a_run_starts_on_its_prompt_with_nobody_there_and_is_listed_by_name_with_its_spend() {
    let site = Site::new();
    let prompt = "--help me fix the tests\n'now' $(true)";
    site.provider.on("fix the tests", [Reply::shell("echo fixed >made"), Reply::text("Fixed.")]);
    let url = site.provider.url();
    let flags = ["-yd", "--max-usd=5", "--setup=git status", "--upstream", &url];
    let ran = site.home.st(&[&["run", "claude"], &flags[..], &["--", prompt]].concat());
    assert!(ran.stderr.contains("--help me fix the tests\n"), "{ran:?}");
    let run = Run { site: &site, id: ran.ok().trim().into() };
    assert_eq!(run.plan().prompt.as_deref(), Some(prompt));
    assert_eq!(site.home.st(&["wait", &run.id, "--turn"]).ok(), "done\n");
    assert!(site.provider.requests().iter().any(|request| request.user_said(prompt)));

    let name = "help-me-fix-the";
    assert_eq!(site.home.st(&["reply", name]).ok(), "Fixed.\n");
    assert!(site.home.st(&["run", "diff", name]).ok().contains("+fixed"));
    site.home.st(&["run", "stop", name]).ok();
    let row = site.home.st(&["run", "ls", "--json"]).json()["runs"][0].take();
    let gate = run.st("report", &["--json"]).json()["gate"].take();
    assert_eq!((&row["name"], &row["agent"]), (&name.into(), &"claude".into()));
    assert_eq!(
        (&row["spend"]["requests"], &row["spend"]["usd"]),
        (&gate["forwarded"], &gate["usd"])
    );
    assert!(gate["usd"].as_f64().unwrap() > 0.0);
    let table = site.home.st(&["run", "ls"]).ok();
    assert!(table.contains(name) && table.contains(" of $5.00"), "{table}");

    assert_eq!(site.plan(&["--prompt", prompt]).plan().name.unwrap(), format!("{name}-2"));
    assert!(site.try_plan(&["--name", name]).fails(1).contains("already called"));
}

#[test]
fn a_prompt_that_cannot_be_given_as_it_is_meant_makes_no_run() {
    let site = Site::new();
    let long = "a ".repeat(50_001);
    for (prompt, why) in [
        (" \n", "empty"),
        ("a\x1b[2J", "control character"),
        ("!ls", "shell command"),
        (&long, "over"),
    ] {
        assert!(site.try_plan(&["--prompt", prompt]).fails(1).contains(why), "{why}");
    }
    assert!(site.home.st(&["run", "ls", "--json"]).json()["runs"][0].is_null());
}

#[test]
fn an_agent_may_plan_a_prompt_and_may_not_launch_one() {
    let site = Site::new();
    let as_agent = |command: &str| {
        let agent = site.home.script("codex", &format!("st run {command}; exit $?"));
        Ran::from(&mut site.home.command(agent), b"")
    };
    let upstream = format!("--upstream {}", site.provider.url());
    let id = as_agent(&format!("plan {upstream} --prompt 'spend it all'")).ok().trim().to_owned();
    for command in [
        format!("start {id} -d"),
        format!("resume {id} -d 'spend it all'"),
        format!("claude {upstream} --yes -d 'spend it all'"),
    ] {
        assert!(as_agent(&command).fails(1).contains("only a person"), "{command}");
    }
    assert_eq!(Phase::of(&Run { site: &site, id }.dir()), Phase::Planned);
    assert!(site.provider.requests().is_empty());
}
