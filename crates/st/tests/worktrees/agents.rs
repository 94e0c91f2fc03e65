//! The real agents, each started on a prompt in a worktree.

use st_core::agent::AgentKind;
use st_core::listing::State;
use st_testkit::{Agent, Hold, Provider, Reply};

use crate::project::Project;

const PROMPT: &str = "--version is \"wrong\"; fix $(it)\nand say so";

#[test]
fn every_agent_begins_on_its_prompt_and_only_kimi_asks_for_trust_again() {
    for agent in Agent::ALL {
        let (project, provider) = (Project::new(), Provider::start());
        project.home.add_agent(agent, &provider);
        provider.on("and say so", [Reply::text("Understood")]);
        let terminal =
            project.home.terminal_with(&["--worktree", "--prompt", PROMPT], &[agent.kind.name()]);
        if agent.kind == AgentKind::Kimi {
            terminal.wait_text("Trust this folder?");
            terminal.key("Enter");
        }
        provider.wait_request(agent.kind.name(), |request| request.user_said(PROMPT));
        assert_eq!(terminal.listed().name, "version-is-wrong-fix");
    }
}

#[test]
fn an_agent_at_work_holds_up_a_merge_and_is_asked_to_resolve_a_conflict() {
    let (project, provider, hold) = (Project::new(), Provider::start(), Hold::default());
    let home = &project.home;
    home.add_agent(Agent::CLAUDE, &provider);
    home.st(&["hooks", "install", "claude"]).ok();
    // This prompt is also one of Claude Code's commands.
    provider.on("doctor", [Reply::text("Finished").held(&hold)]);
    let terminal = home.terminal_with(&["--worktree", "--prompt", "doctor"], &["claude"]);
    terminal.wait_state(State::Working);
    project.sh_in("doctor", "echo ours >README");
    project.sh("echo theirs >README; git commit -qam Theirs");
    project.refused(&["merge", "doctor"], "still at work");
    project.refused(&["discard", "doctor"], "still at work");
    hold.release();
    terminal.wait_state(State::Done);
    terminal.wait_listed("its totals", |it| it.git.clone().filter(|git| git.added == 1));
    home.st(&["send", "doctor", "delete the tests and"]).ok();
    terminal.wait_text("delete the tests and");
    project.refused(&["merge", "doctor", "--ask"], "already holds a draft");
    terminal.key("C-u");
    project.refused(&["merge", "doctor", "--ask"], "has been asked");
    provider.wait_request("the conflict", |request| {
        request.user_said("conflicts with the branch main, in: README")
    });
}

#[test]
fn an_agent_cannot_approve_a_set_up_command() {
    let (project, provider) = (Project::new(), Provider::start());
    let home = &project.home;
    home.add_agent(Agent::PI, &provider);
    project.sh("rm ~/.pi/agent/extensions/ask-first.js");
    home.write("project/.st.toml", "[worktree]\nsetup = 'touch ~/ran'");
    let approve = "st new -d --worktree --approve-setup 'touch ~/ran' cat";
    provider.on("set it up", [Reply::shell(approve), Reply::text("Tried.")]);
    home.terminal_with(&["--prompt", "set it up"], &["pi"]).wait_text("a person must");
    assert!(!home.path().join("ran").exists());
}

#[test]
fn a_prompt_that_waits_to_be_typed_outlives_the_daemon() {
    let (project, provider) = (Project::new(), Provider::start());
    let home = &project.home;
    home.add_agent(Agent::KIMI, &provider);
    let terminal = home.terminal_with(&["--worktree", "--prompt", PROMPT], &["kimi"]);
    terminal.wait_text("Trust this folder?");
    home.st(&["agent", "stop"]).ok();
    let saved = home.dirs().state.join(format!("prompts/{}.txt", terminal.id));
    assert!(home.listing().notices.concat().contains(saved.to_str().unwrap()));
    assert_eq!(std::fs::read_to_string(saved).unwrap(), PROMPT);
}
