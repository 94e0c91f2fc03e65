//! Scripts and the dashboard, with the real agents.

use serde_json::json;
use st_core::listing::State;
use st_testkit::{Agent, Hold, Provider, Ran, Reply};

use crate::machines::pair;
use crate::project::Project;
use crate::{home, read_the_prompt, top};

#[test]
fn the_manuals_five_lines_fan_a_task_out_to_three_agents() {
    let page = include_str!("../../../../docs/scripting.md");
    let section = page.split("## One task, three agents").nth(1).unwrap();
    let script = section.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(script.lines().count(), 5);
    let (project, provider) = (Project::new(), Provider::start());
    for agent in [Agent::CLAUDE, Agent::CODEX, Agent::GEMINI] {
        project.home.add_agent(agent, &provider);
    }
    project.home.st(&["hooks", "install"]).ok();
    provider.on("Why is the build slow", [Reply::text("It links **twice**.")]);
    let printed = Ran::from(project.home.command("sh").args(["-ec", script]), b"").ok();
    assert_eq!(printed.matches("\tdone\n").count(), 3, "{printed}");
    assert_eq!(printed.matches("It links **twice**.\n").count(), 3, "{printed}");
}

#[test]
fn a_script_on_another_machine_and_the_dashboard_see_claude_code_through_its_turns() {
    let (here, lab, provider, hold) = (home(), home(), Provider::start(), Hold::new());
    lab.add_agent(Agent::CLAUDE.in_manual_mode(), &provider);
    lab.st(&["hooks", "install"]).ok();
    pair(&here, &lab, "lab", &[]);
    let options =
        ["Index", "Backup", "Cache"].map(|label| json!({"label": label, "description": ""}));
    let question = json!({"question": "Which extras?", "header": "Extras", "multiSelect": true, "options": options});
    let ask = Reply::tool("AskUserQuestion", json!({"questions": [question]}));
    provider.on(
        "tidy up",
        [Reply::shell("touch a"), ask, Reply::shell("touch b"), Reply::text("All **tidy**.")],
    );
    provider.on("think hard", [Reply::text("Never said.").held(&hold)]);
    let claude = lab.start_agent(Agent::CLAUDE.in_manual_mode());
    let term = format!("lab:{}", claude.id);
    let turn = || here.st(&["wait", &term, "--turn"]).ok();

    here.st(&["send", &term, "tidy up", "--enter"]).ok();
    assert_eq!(turn(), "waiting\n");
    here.st(&["answer", &term, "allow"]).ok();
    assert_eq!(turn(), "waiting\n");
    let labels = claude.wait_listed("the question's choices", |it| {
        let choices = it.agent.as_ref()?.prompt.clone()?.choices;
        choices
            .first()?
            .tick
            .then(|| Vec::from_iter(choices.into_iter().take(3).map(|it| it.label)))
    });
    assert_eq!(labels, ["Index", "Backup", "Cache"]);
    here.st(&["answer", &term, "1,3"]).ok();
    provider.wait_request("the answer", |it| it.body.to_string().contains("Index, Cache"));

    let window = top(&here);
    read_the_prompt(&window, "\ntouch b");
    window.send("y");
    claude.wait_state(State::Done);
    assert!(lab.project().join("a").exists() && lab.project().join("b").exists());
    assert_eq!(here.st(&["reply", &term]).ok(), "All **tidy**.\n");
    window.wait_text("[Screen]");
    window.send("\t");
    window.wait_text("All **tidy**.");

    window.send("mthink hard\r");
    hold.wait_reached();
    claude.key("Esc");
    assert_eq!(turn(), "idle\n");
}
