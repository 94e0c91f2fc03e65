//! `st hooks status-line`, and the command that it puts in Claude Code's settings.

use crate::*;

const INPUT: &str = r#"{"session_id":"abc","cwd":"/secret","transcript_path":"/secret.jsonl","session_name":"secret",
"model":{"id":"claude-opus-5[1m]","display_name":"secret"},"context_window":{"context_window_size":1000000},
"rate_limits":{"five_hour":{"used_percentage":42.5,"resets_at":4102444800,"note":"secret"}}}"#;

fn switch(home: &Home, to: &str) -> Ran {
    home.st(&["hooks", "status-line", to])
}

fn run(home: &Home, input: &str) -> Ran {
    let command = read_json(home, CLAUDE)["statusLine"]["command"].take();
    Ran::from(home.command("sh").args(["-c", command.as_str().unwrap()]), input.as_bytes())
}

#[test]
fn the_file_gets_its_bytes_back_in_whatever_order_things_are_taken_out() {
    let own = r#""statusLine" : {"padding": 2, "type": "command", "command": "jq -r \".cwd\" \u0026\u0026 echo '\\'"}"#;
    let originals = [
        None,
        Some("{}".into()),
        Some("{\n\t\"model\": \"opus\"\n}\n".into()),
        Some(format!("\u{feff}{{\r\n  // mine\r\n  {own},\r\n}}")),
    ];
    for original in originals {
        for steps in [
            &["status-line on", "status-line on", "status-line off"][..],
            &["install claude", "status-line on", "uninstall"],
            &["status-line on", "uninstall"],
            &["status-line on", "install claude", "status-line off", "uninstall"],
        ] {
            let home = bare_home();
            original.as_ref().map(|text: &String| home.write(CLAUDE, text));
            let now = || fs::read_to_string(home.path().join(CLAUDE)).ok();
            for step in steps {
                home.st(&Vec::from_iter(["hooks"].into_iter().chain(step.split(' ')))).ok();
                if step.ends_with(" on") {
                    assert_eq!(now().unwrap().matches("status-line").count(), 1);
                }
            }
            assert_eq!(now(), original, "{steps:?}");
        }
    }
}

#[test]
fn it_is_off_until_asked_for_and_a_dry_run_or_a_refusal_changes_nothing() {
    let home = bare_home();
    home.st(&["hooks", "install", "claude"]).ok();
    assert_has(&home.st(&["hooks", "status-line"]).ok(), "does not report");
    let before = snapshot(&home);
    assert_has(&home.st(&["hooks", "status-line", "on", "--dry-run"]).ok(), "+  \"statusLine\"");
    assert_eq!(snapshot(&home), before);
    home.write(CLAUDE, "{\n\"statusLine\": \"date\"}");
    assert_has(&switch(&home, "on").fails(1), "line 2: \"statusLine\" is not an object");
    assert_eq!(home.read(CLAUDE), "{\n\"statusLine\": \"date\"}");
}

#[test]
fn the_users_command_gets_every_byte_even_once_st_is_gone_and_st_keeps_only_figures() {
    let home = Home::new();
    let command = "cat; echo ' and' \"more\"; exit 3 # a comment";
    home.write(CLAUDE, json!({"statusLine": {"type": "command", "command": command}}).to_string());
    switch(&home, "on").ok();
    let passes = |input: &str| {
        let ran = run(&home, input);
        assert!(ran.stdout == format!("{input} and more\n"), "{ran:?}");
        assert_eq!(ran.fails(3), "");
    };
    for input in [INPUT, "", "not JSON", r#"{"session_id":"../x"}"#, &"x".repeat(3 << 20)] {
        passes(input);
    }
    let directory = home.dirs().state.join("status-lines");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    let mut kept: Value = serde_json::from_str(&home.read(directory.join("abc.json"))).unwrap();
    kept["at"].take();
    let window = json!({"minutes": 300, "percent": 42.5, "resets": "2100-01-01T00:00:00Z"});
    let expected = json!({
        "version": 1, "session_id": "abc", "model": "claude-opus-5", "context_window": 1_000_000,
        "api_ms": null, "windows": [window], "at": null,
    });
    assert_eq!(kept, expected);

    fs::remove_file(st_path(&home)).unwrap();
    passes(INPUT);
}

#[test]
fn without_a_command_of_the_users_it_prints_nothing() {
    let home = Home::new();
    switch(&home, "on").ok();
    assert_eq!(run(&home, INPUT).ok(), "");
    assert!(home.dirs().state.join("status-lines/abc.json").exists());
}
