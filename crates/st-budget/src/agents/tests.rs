//! Which upstream is chosen. Nothing is sent to any of them.

use st_core::agent::AgentKind;
use st_core::run::Limits;
use st_os::dirs::Dirs;

use super::*;

/// The routes, and the command as it would run with `GATE/N` for each.
fn led(
    line: &str,
    files: &[(&str, &str)],
    variables: &[(&str, &str)],
) -> Result<(Vec<Route>, String)> {
    let home = tempfile::tempdir()?;
    let mut command: Vec<OsString> = line.split(' ').map(Into::into).collect();
    let agent: AgentKind = line.split(' ').next().unwrap().parse()?;
    command[0] = home.path().join(agent.name()).into();
    for (path, text) in [(agent.name(), ""), ("project/README", "")].iter().chain(files) {
        let path = home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap())?;
        std::fs::write(path, text)?;
    }
    let mut environment = Environment::default();
    environment.set("HOME", Some(home.path()));
    variables.iter().for_each(|(name, value)| environment.set(name, Some(value)));
    let upstream = environment.get("UPSTREAM").map(|url| url.to_string_lossy().into());
    let setup = Setup {
        agent,
        limits: Limits::default(),
        upstream,
        routes: Vec::new(),
        port: 0,
        secret: String::new(),
    };
    let budget = BudgetDir::create(&Dirs::under(home.path().join("st")))?;
    let cwd = &home.path().join("project");
    let way = way(&Launch {
        command: &command,
        cwd,
        environment: &environment,
        setup: &setup,
        budget: &budget,
    })?;
    let (at, arguments) = (way.directions)(&|route| format!("GATE/{route}"))?.arguments;
    command.splice(at..at, arguments);
    Ok((way.routes, command[1..].join(" ".as_ref()).to_string_lossy().into()))
}

fn to(url: &str) -> Route {
    Route::To(url.into())
}

const GATEWAY: &str =
    "\u{feff}{\r\n// ours\r\n\"env\": {\"ANTHROPIC_BASE_URL\": \"https://gateway.example\"},\r\n}";

#[test]
fn claude_codes_settings_outrank_the_shell_and_upstream_outranks_both() {
    let routes = |files, variables| led("claude", files, variables).unwrap().0;
    let shell = ("ANTHROPIC_BASE_URL", "https://shell.example");
    let (shell, named) = ([shell], [shell, ("UPSTREAM", "https://named.example")]);
    assert_eq!(routes(&[], &[]), [to("https://api.anthropic.com")]);
    assert_eq!(routes(&[(".claude/settings.json", "")], &shell), [to("https://shell.example")]);
    assert_eq!(
        routes(&[(".claude/settings.json", GATEWAY)], &shell),
        [to("https://gateway.example")]
    );
    let work = [("CLAUDE_CONFIG_DIR", "../work")];
    assert_eq!(routes(&[("work/settings.json", GATEWAY)], &work), [to("https://gateway.example")]);
    assert_eq!(
        routes(&[("project/.claude/settings.json", GATEWAY)], &named),
        [to("https://named.example")]
    );
}

#[test]
fn each_of_codexs_providers_is_led_to_the_gate_after_the_users_last_override() {
    let config =
        "model_provider = 'corp'\n[model_providers.corp]\nbase_url = 'https://old.example'";
    let profile = "model_providers.corp.base_url = 'https://corp.example/v1'";
    let files = [(".codex/config.toml", config), (".codex/work.config.toml", profile)];
    let (routes, command) = led("codex -p work exec -c a=1 hello", &files, &[]).unwrap();
    assert_eq!(routes[0], to("https://corp.example/v1"));
    assert!(matches!(&routes[1], Route::ByLogin { login, .. } if login.contains("chatgpt.com")));
    let expected = r#"-p work exec -c a=1 -c model_providers.corp.base_url="GATE/0" -c openai_base_url="GATE/1""#;
    assert!(command.starts_with(expected) && command.ends_with(" hello"), "{command}");
    led("codex --cd app", &[], &[]).unwrap();
    for given in
        ["-c openai_base_url=https://a.example", "--config=openai_base_url='https://a.example'"]
    {
        assert_eq!(led(&format!("codex {given}"), &[], &[]).unwrap().0, [to("https://a.example")]);
    }
}

#[test]
fn what_st_cannot_tell_or_lead_is_refused_with_the_reason() {
    let login = r#"{"security": {"auth": {"selectedType": "oauth-personal"}}}"#;
    let wrapper = "#!/usr/bin/env bash\nANTHROPIC_BASE_URL=x exec real";
    let gateway = r#"{"forceLoginGatewayUrl": "https://gateway.example"}"#;
    let none = ("unused", "");
    for (line, file, variable, reason) in [
        ("claude", none, ("CLAUDE_CODE_USE_BEDROCK", "1"), "sets CLAUDE_CODE_USE_BEDROCK"),
        ("claude", ("project/.claude/settings.json", GATEWAY), none, "say so with --upstream"),
        ("claude", ("claude", wrapper), none, "is a script that mentions ANTHROPIC_BASE_URL"),
        ("claude", (".claude/remote-settings.json", GATEWAY), none, "nothing may override"),
        ("claude --settings {}", (".claude/settings.json", GATEWAY), none, "needs --settings"),
        ("claude", (".claude/settings.json", "{\"env\":"), none, "settings.json says; repair it"),
        ("claude", none, ("ANTHROPIC_BASE_URL", "https://me:hunter2@a.example"), "no user"),
        ("codex", none, ("OPENAI_BASE_URL", "https://a.example"), "say so with --upstream"),
        ("codex -c model_provider=ollama", none, none, "\"ollama\" has no base URL"),
        ("codex", (".codex/config.toml", "key = hunter2"), none, "config.toml is not valid TOML"),
        ("codex --search", none, none, "with --search"),
        ("codex cloud exec x", none, none, "outside this terminal"),
        ("claude", (".claude/remote-settings.json", gateway), none, "sets forceLoginGatewayUrl"),
        ("codex --remote=x", none, none, "with --remote"),
        ("gemini", (".gemini/settings.json", login), none, "signed in with Google"),
        ("qwen", none, ("QWEN_SANDBOX", "docker"), "its own sandbox"),
        ("opencode attach x", none, none, "another process makes its requests"),
        ("opencode --pure", none, none, "it loads no plugin"),
        ("copilot", none, none, "budgets are for claude"),
    ] {
        let error = format!("{:#}", led(line, &[file], &[variable]).unwrap_err());
        assert!(error.contains(reason) && !error.contains("hunter2"), "{line}: {error}");
    }
}

#[test]
fn a_managed_profile_on_a_mac_is_refused_only_if_it_chooses_the_way() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("me")).unwrap();
    for path in ["agent.plist", "me/agent.plist"].map(|name| root.path().join(name)) {
        std::fs::write(&path, b"bplist00\xd1\x01_\x10BASE_URL\xff").unwrap();
        let error = check_profiles(root.path(), "agent", &["BASE_URL"]).unwrap_err();
        assert!(error.to_string().contains("agent.plist sets BASE_URL"));
        check_profiles(root.path(), "agent", &["OTHER"]).unwrap();
        std::fs::remove_file(path).unwrap();
    }
}
