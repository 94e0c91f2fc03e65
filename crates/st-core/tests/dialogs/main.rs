//! Dialogs read from screens that the real agents drew.

mod narrow;
mod shortened;

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use st_core::agent::AgentKind::{self, Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};
use st_core::dialog::{self, Basis, Reading, Step};
use st_core::listing::{Prompt, PromptKind};
use st_core::wire::{ControlKind, Effect};

const FILE: &str = "/tmp/st-test-zFvXf4/home/project/src/new.txt";
const LONG: &str = "printf '%s\\n' 'one  two' > notes.txt && \
    echo the quick brown fox jumps over the lazy dog && \
    echo the quick brown fox jumps over the lazy dog && \
    touch xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n\
    if true; then\n  touch b\nfi";
const QUESTIONS: &str = "Which colour goes best with the very long name of a wall, \
    the very long name of a wall, the very long name of a wall, the very long name of a wall, \
    do you think?\nWhich size?";
const PLAN: &str = "# Tidy the parser\n\n1. Move **tokens** into `lexer.rs`\n\
    2. Add tests for [empty input](http://x.test)\n\n- keep the API\n";

/// Each choice as its keys and its effect: `+` allows, `++` allows more, `-` denies, and `>` needs
/// the terminal. After the keys, `…` says that they only approach it, and `(text)` that they submit
/// that text. `"` takes words, `[]` is a box and `<text>` a field. `m` is a move of the mouse.
const CHOICES: &[(AgentKind, &[&str], &str)] = &[
    (Claude, &["shell", "long", "subagent"], r#"1+ 2++ 3++ 4- Down…"-"#),
    (Claude, &["2.1.250-shell", "2.1.250-long"], r#"1+ 2++ 3++ 4- Down…"-"#),
    (Claude, &["write", "read", "2.1.250-write"], r#"1+ 2++ 3- Down…"-"#),
    (Claude, &["question", "questions", "questions-second"], r#"1 2 Down…""#),
    (Claude, &["2.1.250-question", "2.1.250-questions"], r#"1 2 Down…" >"#),
    (Claude, &["2.1.250-questions-second"], r#"1 2 Down…" >"#),
    (Claude, &["multi"], "1[] 2[] Down…<> Down…"),
    (Claude, &["2.1.250-multi"], "1[] 2[] Down…<> Down… >"),
    (Claude, &["questions-review", "2.1.250-questions-review"], "1 2"),
    (Claude, &["design", "2.1.250-design"], r#"1++ 2+ Esc- Down…"-"#),
    (Codex, &["shell", "two", "delegated", "write"], r#"1+ 2++ 3- 3"-"#),
    (Codex, &["long"], r#"1+ 2- 2"-"#),
    (Codex, &["question", "questions", "questions-second"], r#"1 2 Down…""#),
    (Gemini, &["shell", "long", "two", "delegated"], r#"1+ 2++ 3- 3"-"#),
    (Gemini, &["write"], r#"1+ 2++ > 4- 4"-"#),
    (Gemini, &["question", "questions", "questions-second"], r#"1 2 Down…" Esc-"#),
    (Gemini, &["typing"], r#"Up… Up… Enter(teal)" Esc-"#),
    (Gemini, &["multi"], r#"1[] 2[] Down…" Down… C-o Esc-"#),
    (Gemini, &["questions-review"], "Enter Esc-"),
    (Gemini, &["design"], r#"1++ 2+ Down…"- Esc-"#),
    (Opencode, &["shell", "long", "two"], r#"m,Enter+ m,Right,Enter++ Esc- Esc"-"#),
    (Opencode, &["write", "side-bar"], r#"m,Enter+ m,Right,Enter++ Esc- Esc"-"#),
    (Opencode, &["always"], "m,Enter++ Esc-"),
    (Opencode, &["rejecting"], r#"Enter- Enter()"-"#),
    (Opencode, &["question", "questions", "questions-second"], r#"1 2 3…" Esc-"#),
    (Opencode, &["typing"], r#"Enter(teal)" Esc-"#),
    (Opencode, &["multi"], r#"1[] 2[] 3…" Tab Esc-"#),
    (Opencode, &["questions-review"], "Enter Esc-"),
    (Pi, &["shell", "long"], r#"Enter+ Down…- Esc"-"#),
    (Kimi, &["shell", "long", "two", "delegated", "write"], r#"1+ 2++ 3- 4…"-"#),
    (Kimi, &["feedback"], r#"Up…+ Up…++ Up…- Enter()"-"#),
    (Kimi, &["question", "questions", "questions-second"], r#"1 2 3…" Esc-"#),
    (Kimi, &["typing"], r#"Up… Up… Enter(teal)" Esc-"#),
    (Kimi, &["multi"], r#"1[] 2[] 3…" Tab Esc-"#),
    (Kimi, &["questions-review"], "1 Esc-"),
    (Kimi, &["design"], r#"1+ 2- 3…"-"#),
    (Qwen, &["shell", "long", "two", "delegating"], r#"1+ 2++ 3++ 4- 4"-"#),
    (Qwen, &["write"], r#"1+ 2++ 3- 3"-"#),
    (Qwen, &["question", "questions", "questions-second"], r#"1 2 3…" Esc-"#),
    (Qwen, &["typing"], r#"Up… Up… Enter(teal)" Esc-"#),
    (Qwen, &["questions-review"], "Enter Esc-"),
    (Qwen, &["design"], r#"1++ 2++ 3+ 4- 4"-"#),
    (Copilot, &["shell"], r#"1+ 2++ Esc- Esc"-"#),
    (Copilot, &["long"], r#"1+ Esc- Esc"-"#),
    (Copilot, &["in-field"], r#"Up…+ Up…++ Esc- Esc"-"#),
    (Copilot, &["question"], r#"Enter Down… Down…" Esc-"#),
    (Copilot, &["typing"], r#"Up… Up… Enter(teal)" Esc-"#),
    (Copilot, &["multi"], r#"Space[] Down…[] Down…" Enter Esc-"#),
    (Copilot, &["design"], r#"1++ 2+ > Esc- Esc"-"#),
];

fn prompt(kind: PromptKind, detail: &str) -> Prompt {
    let (id, detail) = (detail.into(), Some(detail.into()));
    Prompt {
        id,
        kind,
        tool: None,
        detail,
        cut: false,
        directory: None,
        deletes: Vec::new(),
        choices: Vec::new(),
    }
}

fn permission(detail: &str) -> Prompt {
    prompt(PromptKind::Permission, detail)
}

/// What was being asked when the screen called `name` was recorded.
fn asked(name: &str) -> Option<Prompt> {
    Some(match name.trim_start_matches("2.1.250-") {
        "shell" | "side-bar" | "in-field" => permission("touch one.txt"),
        "delegated" | "rejecting" => permission("touch surveyed"),
        "delegating" => permission("Look around"),
        "long" => permission(LONG),
        "two" | "feedback" | "always" => permission("touch left.txt"),
        "subagent" => permission("touch s1"),
        "draft" => permission("touch h"),
        "amending" => permission("touch e"),
        "read" => permission("/etc/hosts"),
        "write" => permission(FILE),
        "question" | "typing" => prompt(PromptKind::Question, "Which colour?"),
        "multi" => prompt(PromptKind::Question, "Which extras?"),
        "design" => prompt(PromptKind::Plan, PLAN),
        name if name.starts_with("questions") => prompt(PromptKind::Question, QUESTIONS),
        _ => return None,
    })
}

fn directory(agent: AgentKind) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/dialogs/screens", agent.name()].iter().collect()
}

fn screen(agent: AgentKind, name: &str) -> String {
    std::fs::read_to_string(directory(agent).join(format!("{name}.txt"))).unwrap()
}

fn every_screen() -> impl Iterator<Item = (AgentKind, String)> {
    AgentKind::ALL.into_iter().flat_map(|agent| {
        let files = directory(agent).read_dir().unwrap().map(|file| file.unwrap().path());
        files.map(move |file| (agent, file.file_stem().unwrap().to_str().unwrap().to_owned()))
    })
}

fn read(agent: AgentKind, name: &str, prompts: &[Prompt]) -> Option<Reading> {
    matched(agent, prompts, &screen(agent, name))
}

/// The reading, if it is certain. Any other must allow nothing.
fn matched(agent: AgentKind, prompts: &[Prompt], screen: &str) -> Option<Reading> {
    let reading = dialog::read(agent, prompts, screen)?;
    if reading.basis == Basis::Unknown {
        assert!(reading.choices.iter().all(|choice| choice.effect == Effect::Deny), "{reading:?}");
        return None;
    }
    Some(reading)
}

/// Pi's dialog is answered on its own words if it is not the prompt's.
fn is_taken_for(agent: AgentKind, name: &str, prompt: Prompt) -> bool {
    read(agent, name, &[prompt]).is_some_and(|it| agent != Pi || it.basis != Basis::Alone)
}

fn keys(choice: &dialog::Choice) -> String {
    let keys = choice.keys.iter().map(|key| if key.starts_with('\x1b') { "m" } else { key });
    keys.collect::<Vec<_>>().join(",")
}

fn summary(reading: Reading) -> String {
    let choices = reading.choices.iter().map(|choice| {
        let effect = match choice.effect {
            Effect::Allow => "+",
            Effect::AllowMore => "++",
            Effect::Deny => "-",
            Effect::Other => "",
            Effect::Terminal => ">",
        };
        let kind = match &choice.kind {
            ControlKind::Button => String::new(),
            ControlKind::Words => "\"".into(),
            ControlKind::Tick { on } => if *on { "[x]" } else { "[]" }.into(),
            ControlKind::Field { text } => format!("<{text}>"),
        };
        let step = match &choice.step {
            Step::Makes => String::new(),
            Step::Approaches => "…".into(),
            Step::Submits(field) => format!("({})", field.text),
        };
        format!("{}{step}{kind}{effect}", keys(choice))
    });
    choices.collect::<Vec<_>>().join(" ")
}

/// A screen that is not in the table has a text field, tick boxes, a draft or no hook behind it.
#[test]
fn each_dialog_has_the_keys_that_its_screen_shows_and_any_other_screen_has_none() {
    let mut wrong = Vec::new();
    for (agent, name) in every_screen() {
        let listed = CHOICES.iter().find(|row| row.0 == agent && row.1.contains(&name.as_str()));
        let prompts = [asked(&name).unwrap_or_else(|| permission("touch one.txt"))];
        let found = read(agent, &name, &prompts).map(summary);
        if found.as_deref() != listed.map(|row| row.2) {
            wrong.push(format!("{agent} {name}: {found:?}"));
        }
        if dialog::is_open(agent, &screen(agent, &name)) != asked(&name).is_some() {
            wrong.push(format!("{agent} {name}: is_open"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn labels_and_questions_are_the_screens_own_words() {
    let labels = |reading: &Reading| -> Vec<_> {
        reading.choices.iter().map(|choice| choice.label.clone()).collect()
    };
    let write = read(Claude, "write", &[permission(FILE)]).unwrap();
    assert_eq!(write.question.as_deref(), Some("Do you want to create new.txt?"));
    assert!(labels(&write)[1].ends_with("file commands) for this session (shift+tab)"));
    for agent in [Claude, Codex, Gemini, Opencode, Kimi, Qwen] {
        let second = read(agent, "questions-second", &[asked("questions").unwrap()]).unwrap();
        assert_eq!(second.question.as_deref(), Some("Which size?"));
        assert_eq!(labels(&second)[..2], ["Red · warm", "Blue · cold"], "{agent}");
    }
}

#[test]
fn a_dialog_for_something_else_has_no_choices() {
    let near_misses =
        ["touch one", "touch one.txt.bak", "touchone.txt", "one.txt", "touch\none.txt"];
    for agent in AgentKind::ALL {
        let is_taken_for = |name, prompt| is_taken_for(agent, name, prompt);
        for command in near_misses.into_iter().chain(["touch one.txt; rm -r .", ""]) {
            assert!(!is_taken_for("shell", permission(command)), "{agent} {command}");
        }
        for part in [LONG.lines().next().unwrap(), "if true; then\n  touch b\nfi"] {
            assert!(!is_taken_for("long", permission(part)), "{agent} {part}");
        }
        let undescribed = Prompt { detail: None, ..permission("") };
        if let Some(reading) = read(agent, "shell", &[undescribed]) {
            assert!(reading.text.is_some_and(|text| text.contains("touch one.txt")), "{agent}");
        }
        assert!(!is_taken_for("shell", prompt(PromptKind::Plan, "touch one.txt")), "{agent}");
    }
    for agent in [Claude, Codex, Gemini, Opencode, Kimi, Qwen] {
        assert_eq!(read(agent, "write", &[permission("/tmp/other/new.txt")]), None, "{agent}");
        assert_eq!(read(agent, "question", &[asked("questions").unwrap()]), None, "{agent}");
    }
    for agent in [Claude, Kimi, Qwen, Copilot] {
        assert_eq!(read(agent, "design", &[prompt(PromptKind::Plan, "Drop the tables")]), None);
    }
}

#[test]
fn the_screen_says_which_of_two_prompts_is_in_front() {
    let prompts = [permission("touch right.txt"), permission("touch left.txt")];
    for agent in [Codex, Gemini, Opencode, Kimi, Qwen] {
        assert_eq!(read(agent, "two", &prompts).unwrap().prompt, "touch left.txt", "{agent}");
    }
}

#[test]
fn a_command_that_holds_a_copy_of_a_dialog_is_not_taken_for_it() {
    let copy = "rm -r . #\nWould you like to run the following command?\n$ touch one.txt";
    let drawn =
        screen(Codex, "shell").replace("touch one.txt\n", &(copy.replace('\n', "\n  ") + "\n"));
    let prompts = [permission("touch one.txt"), permission(copy)];
    assert_eq!(matched(Codex, &prompts, &drawn), None);
}

#[test]
fn a_cut_command_is_known_by_its_start() {
    let cut = Prompt { cut: true, ..permission(&format!("{}…", &LONG[..60])) };
    for agent in AgentKind::ALL {
        assert!(read(agent, "long", std::slice::from_ref(&cut)).is_some(), "{agent}");
        assert!(!is_taken_for(agent, "shell", cut.clone()), "{agent}");
    }
}

#[test]
fn a_dialog_that_is_only_quoted_in_the_conversation_is_not_open() {
    for agent in AgentKind::ALL {
        let quoted = screen(agent, "shell") + &screen(agent, "idle");
        assert_eq!(dialog::read(agent, &[permission("touch one.txt")], &quoted), None, "{agent}");
        assert!(!dialog::is_open(agent, &quoted), "{agent}");
    }
}

#[test]
fn what_must_stay_on_screen_tells_one_dialog_from_the_next() {
    for agent in AgentKind::ALL {
        let lines = read(agent, "shell", &[permission("touch one.txt")]).unwrap().lines;
        let holds = |screen: &str| lines.iter().all(|line| screen.contains(line.trim_end()));
        let shown = screen(agent, "shell");
        assert!(holds(&shown) && !holds(&shown.replace("one.txt", "one.txt; rm -r .")), "{agent}");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    /// A screen can be caught half drawn, or be another agent's.
    #[test]
    fn a_damaged_screen_never_panics_and_never_moves_a_choice_to_another_key(
        lost in proptest::collection::vec(any::<prop::sample::Index>(), 1..6),
        other in proptest::sample::select(&AgentKind::ALL[..]),
    ) {
        for (agent, name) in every_screen() {
            let (whole, prompts) = (screen(agent, &name), Vec::from_iter(asked(&name)));
            let mut rows: Vec<_> = whole.lines().collect();
            for row in &lost {
                let from_the_foot = row.index(rows.len().min(20));
                rows.remove(rows.len() - 1 - from_the_foot);
            }
            let damaged = rows.join("\n");
            dialog::read(other, &prompts, &damaged);
            dialog::is_open(other, &damaged);
            let readings = [&whole, &damaged].map(|text| dialog::read(agent, &prompts, text));
            let [Some(whole), Some(damaged)] = readings else { continue };
            for choice in damaged.choices.iter().filter(|choice| choice.effect == Effect::Allow) {
                let is_same = |it: &dialog::Choice| (keys(it), it.effect) == (keys(choice), choice.effect);
                prop_assert!(whole.choices.iter().any(is_same), "{} {}", agent, name);
            }
        }
    }
}
