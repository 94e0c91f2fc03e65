//! The agents that run on Node.js or Bun. Each can switch among providers, with a base URL from any of
//! several files, so st does not work those out. It has the runtime load `preload.cjs` first, which
//! takes each request for a model to the gate, with the address that it was for.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use st_core::agent::AgentKind::{Gemini, Opencode, Qwen};
use st_gate::Route;

use super::{Bases, Directions, Launch, Way, read_json, route_to, system_directory};

const SCRIPT: &str = include_str!("preload.cjs");
/// How long an agent may take to show that it loads the script.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

pub fn way(launch: &Launch) -> Result<Way> {
    let elsewhere: &[&str] = match launch.setup.agent {
        Gemini | Qwen => &["--sandbox", "-s", "serve", "channel"],
        Opencode => &["attach", "--attach"],
        _ => &[],
    };
    if let Some(word) = launch.has(elsewhere) {
        bail!("with {word} another process makes its requests, which the gate would not see");
    }
    match launch.setup.agent {
        Gemini => check_settings(
            launch,
            "GEMINI",
            &launch.directory("GEMINI_CLI_HOME", "")?.join(".gemini"),
        )?,
        Qwen => check_settings(launch, "QWEN", &launch.directory("QWEN_HOME", ".qwen")?)?,
        _ => {}
    }
    let file = launch.budget.write("preload.cjs", SCRIPT)?;
    let with = |name: &'static str, option: String| {
        (name, launch.variable(name).map_or(option.clone(), |own| format!("{own} {option}")))
    };
    let escaped = file.replace('\\', "\\\\").replace('"', "\\\"");
    let mut variables = vec![
        with("NODE_OPTIONS", format!("--require \"{escaped}\"")),
        with(
            "BUN_OPTIONS",
            format!("--preload={}", escaped.replace(' ', "\\ ").replace('\'', "\\'")),
        ),
    ];
    if launch.setup.agent == Opencode {
        variables.push(("OPENCODE_EXPERIMENTAL_WEBSOCKETS", "false".into()));
    }
    check_loads(launch, &variables)?;
    let route = launch
        .setup
        .upstream
        .as_ref()
        .map_or(Ok(Route::AsAsked), |it| route_to(it, "--upstream"))?;
    let directions = move |bases: Bases| {
        variables.push(("ST_GATE", bases(0)));
        Ok(Directions { variables, ..Directions::default() })
    };
    Ok(Way { routes: vec![route], network: Vec::new(), directions: Box::new(directions) })
}

/// Gemini CLI and Qwen Code, which comes from it, have settings of the same form.
fn check_settings(launch: &Launch, prefix: &str, own: &std::path::Path) -> Result<()> {
    let system = match prefix {
        "GEMINI" => system_directory("gemini-cli", "GeminiCli"),
        _ => system_directory("qwen-code", "QwenCode"),
    };
    let project = launch.cwd.join(format!(".{}", prefix.to_lowercase()));
    let files = [system.as_path(), &project, own].map(|dir| read_json(&dir.join("settings.json")));
    let files = files.into_iter().collect::<Result<Vec<_>>>()?;
    let setting = |pointer| files.iter().find_map(|file| file.pointer(pointer));

    let variable = format!("{prefix}_SANDBOX");
    let sandboxed = match launch.variable(&variable) {
        Some(value) => !matches!(value.as_str(), "0" | "false"),
        None => setting("/tools/sandbox").is_some_and(|it| *it != false && it["enabled"] != false),
    };
    ensure!(
        !sandboxed,
        "its own sandbox cannot reach the gate; set {variable}=false, or use st run"
    );
    let by_variable =
        launch.variable("GOOGLE_GENAI_USE_GCA").filter(|it| it == "true" && prefix == "GEMINI");
    let login = setting("/security/auth/selectedType").and_then(Value::as_str);
    ensure!(
        !matches!(
            login.or(by_variable.map(|_| "oauth-personal")),
            Some("oauth-personal" | "cloud-shell" | "compute-default-credentials")
        ),
        "it is signed in with Google, whose API for that the gate does not speak; choose an API key with /auth"
    );
    Ok(())
}

/// Told to, the script leaves a file and ends the agent before any of the agent's own code has run.
fn check_loads(launch: &Launch, variables: &[(&str, String)]) -> Result<()> {
    let (program, sign) = (launch.program()?, launch.budget.path().join("loaded"));
    let mut command = Command::new(&program);
    launch.environment.apply(&mut command);
    command
        .arg("--version")
        .current_dir(launch.cwd)
        .envs(variables.iter().cloned())
        .env("ST_GATE_CHECK", &sign);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    st_os::spawn::without_terminal(&mut command);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > CHECK_TIMEOUT {
            let _ = st_os::process::kill_group(&child);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    ensure!(
        std::fs::remove_file(sign).is_ok(),
        "{} does not load the script that NODE_OPTIONS and BUN_OPTIONS name, so its requests would pass \
         the gate by; install it from npm",
        program.display()
    );
    Ok(())
}
