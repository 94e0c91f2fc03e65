//! The installer, and a hook's way from its shell to `st events`.

use std::io::{BufRead, BufReader};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::ptr::null_mut;

use serde_json::{Value, json};
use st_testkit::Home;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW as describe, GetNamedSecurityInfoW,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::DACL_SECURITY_INFORMATION as LIST;

use crate::puppet;

const JSON: &str = "{\r\n\t\"theme\": \"dark é\"\r\n}\r\n";
const TOML: &str = "# mine\r\nmodel = \"é\"\r\n";
const FILES: [(&str, &str, &str); 8] = [
    ("claude", ".claude/settings.json", JSON),
    ("codex", ".codex/config.toml", TOML),
    ("gemini", ".gemini/settings.json", JSON),
    ("qwen", ".qwen/settings.json", JSON),
    ("kimi", ".kimi-code/config.toml", TOML),
    ("copilot", ".copilot/config.json", JSON),
    ("opencode", ".config/opencode/opencode.json", JSON),
    ("pi", ".pi/agent/settings.json", JSON),
];

fn standing(home: &Home, agent: &str) -> Value {
    let all = home.st(&["hooks", "status", "--json"]).json();
    all["agents"].as_array().unwrap().iter().find(|it| it["agent"] == agent).unwrap().clone()
}

fn command(home: &Home, file: &str) -> String {
    let settings: Value = serde_json::from_str(&home.read(file)).unwrap();
    settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap().into()
}

/// Its entries, as the system writes them.
fn access_list(path: &Path) -> String {
    let path = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
    let (mut found, mut text, mut length, none) = (null_mut(), null_mut(), 0, null_mut());
    // SAFETY: the path is terminated, and the text has the length that comes with it.
    let text = unsafe {
        let read = GetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            LIST,
            none,
            none,
            null_mut(),
            null_mut(),
            &mut found,
        );
        assert!(read == 0 && describe(found, 1, LIST, &mut text, &mut length) != 0);
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    text[text.find('(').unwrap()..=text.rfind(')').unwrap()].into()
}

#[test]
fn every_agents_hooks_go_in_quoted_for_its_shell_and_come_out_leaving_every_byte() {
    let home = Home::new();
    FILES.iter().for_each(|(_, file, text)| drop(home.write(file, text)));
    home.st(&["hooks", "install"]).ok();
    let all = home.st(&["hooks", "status", "--json"]).json();
    for agent in all["agents"].as_array().unwrap() {
        assert_eq!(
            (&agent["status"], &agent["reason"]),
            (&json!("current"), &Value::Null),
            "{agent}"
        );
    }
    let st = r#"/"Zoë Smith"/bin/st.exe hook"#;
    for (file, ending) in [
        (".claude/settings.json", "claude --hv 2"),
        (".codex/hooks.json", "codex --hv 3"),
        (".gemini/settings.json", "gemini --hv 1; exit 0"),
        (".copilot/hooks/st.json", "copilot --hv 1; exit 0"),
    ] {
        let command = command(&home, file);
        assert!(
            command.ends_with(&format!("{st} {ending}")) && !command.contains('\\'),
            "{command}"
        );
    }
    assert!(!command(&home, ".qwen/settings.json").contains(['"', '\'']));
    assert!(home.read(".kimi-code/config.toml").contains("Zoë Smith/bin/st.exe"));
    assert!(home.read(".pi/agent/extensions/st.js").contains("windowsHide: true"));
    assert!(!home.read(".codex/config.toml").contains("notify"));
    assert!(!home.read(".claude/settings.json").replace("\r\n", "").contains('\n'));

    home.st(&["hooks", "uninstall"]).ok();
    FILES.iter().for_each(|(agent, file, text)| assert_eq!(home.read(file), *text, "{agent}"));
}

#[test]
fn the_commands_for_cmd_reach_the_daemon_through_it() {
    let home = Home::new();
    home.st(&["hooks", "install", "kimi", "qwen"]).ok();
    let report: Value = serde_json::from_str(&home.st(&["doctor", "--json"]).stdout).unwrap();
    for agent in ["hooks:kimi", "hooks:qwen"] {
        let mut checks = report["checks"].as_array().unwrap().iter().map(Value::to_string);
        let check = checks.find(|check| check.contains(agent)).unwrap();
        assert!(check.contains("a test event arrived"), "{check}");
    }
}

#[test]
fn an_entry_with_backslashes_is_mended_and_not_doubled() {
    let home = Home::new();
    let written = format!("\"{}\" hook claude --hv 2", home.bin().join("st.exe").display());
    let entry = json!([{"hooks": [{"type": "command", "command": written, "timeout": 10}]}]);
    let file = ".claude/settings.json";
    home.write(file, json!({"hooks": {"SessionStart": entry}}).to_string());
    home.st(&["hooks", "install", "claude"]).ok();
    assert!(!command(&home, file).contains('\\'));
    assert_eq!(home.read(file).matches("hook claude").count(), 14);
}

#[test]
fn a_file_keeps_its_access_list_whether_private_or_inherited() {
    let home = Home::new();
    let inherited = home.write(".claude/settings.json", JSON);
    let private = home.write(".gemini/other", "").with_file_name("settings.json");
    st_os::files::replace_private(&private, JSON.as_bytes(), st_os::files::Durability::Cached)
        .unwrap();
    let before = [&inherited, &private].map(|file| access_list(file));
    assert!(before[0] != before[1]);
    home.st(&["hooks", "install", "claude", "gemini"]).ok();
    assert_eq!([&inherited, &private].map(|file| access_list(file)), before);
}

#[test]
fn a_file_that_another_program_holds_is_waited_for_or_left_as_it_was() {
    let home = Home::new();
    let path = home.write(".claude/settings.json", JSON);
    let others_may_only_read =
        || std::fs::File::options().read(true).share_mode(1).open(&path).unwrap();
    let (held, names) =
        (others_may_only_read(), || std::fs::read_dir(path.parent().unwrap()).unwrap().count());
    let ran = home.st(&["hooks", "install", "claude"]);
    assert!((ran.stdout.clone() + &ran.fails(1)).contains("another program has it open"));
    assert_eq!((home.read(&path), names()), (JSON.into(), 1));

    std::thread::scope(|scope| {
        let install = scope.spawn(|| home.st(&["hooks", "install", "claude"]).ok());
        st_testkit::wait_until("the new file to be staged", || names() > 1);
        drop(held);
        install.join().unwrap();
    });
    assert_eq!(standing(&home, "claude")["status"], "current");
}

#[test]
fn an_agent_behind_npms_batch_file_is_found_with_its_version() {
    let home = Home::new();
    let package = r"node_modules\@moonshot-ai\kimi-code";
    home.write(
        "bin/kimi.cmd",
        format!("@ECHO off\r\nnode \"%dp0%\\{package}\\dist\\main.mjs\" %*\r\n"),
    );
    let manifest = json!({"name": "@moonshot-ai/kimi-code", "version": "0.1.0"});
    home.write(format!("bin/{package}/package.json"), manifest.to_string());
    let reason = standing(&home, "kimi")["reason"].to_string();
    assert!(reason.contains("it is version 0.1.0"), "{reason}");
}

#[test]
fn a_hook_reaches_st_events_as_its_terminals() {
    let home = Home::new();
    let terminal = puppet::start(&home, "claude");
    let mut events = home.command(home.bin().join("st.exe"));
    let mut events = events.args(["events", "--snapshot"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(events.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains(&terminal.id));
    puppet::ask_permission(&home, "cargo publish é");
    let line = lines.find(|line| line.contains("cargo publish é")).unwrap();
    assert!(line.contains(&terminal.id) && line.contains("waiting"), "{line}");
    events.kill().and_then(|()| events.wait()).unwrap();
}
