//! The agents that are written in JavaScript. Each can switch among providers, with a base URL from any
//! of several files, so st does not work those out. It has the agent load `preload.cjs`, which takes
//! each request for a model to the gate, with the address that it was for.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use st_core::agent::AgentKind::{Gemini, Opencode, Qwen};
use st_gate::Route;

use super::{Bases, Directions, Launch, Way, read_json, route_to, system_directory};

const SCRIPT: &str = include_str!("preload.cjs");
const PLUGIN: &str =
    "import lead from './preload.cjs';\nlead();\nexport const StBudget = async () => ({});\n";
/// How long an agent may take to show that it loads the script. Before its first plugin, opencode
/// installs a library, or with no network tries to for two minutes.
const CHECK_TIMEOUT: Duration = Duration::from_secs(180);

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
    let script = launch.budget.write("preload.cjs", SCRIPT)?;
    let (mut variables, trial): (_, &[&str]) = match launch.setup.agent {
        Opencode => (as_plugin(launch)?, &["debug", "config"]),
        _ => {
            let (own, quoted) = (
                launch.variable("NODE_OPTIONS").unwrap_or_default(),
                script.replace('\\', "\\\\").replace('"', "\\\""),
            );
            (vec![("NODE_OPTIONS", format!("{own} --require \"{quoted}\""))], &["--version"])
        }
    };
    check_loads(launch, &variables, trial)?;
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

/// opencode's runtime heeds no options. A plugin that this variable names is added to the user's own.
fn as_plugin(launch: &Launch) -> Result<Vec<(&'static str, String)>> {
    const NAME: &str = "OPENCODE_CONFIG_CONTENT";
    ensure!(
        launch.has(&["--pure"]).is_none(),
        "with --pure it loads no plugin, and one leads it to the gate"
    );
    let own = launch.variable(NAME).unwrap_or("{}".into());
    let own: Option<Map<String, Value>> =
        jsonc_parser::parse_to_serde_value(&own, &Default::default()).ok();
    let mut config = own.with_context(|| format!("{NAME} is not a JSON object; repair it"))?;
    let plugins = config.entry("plugin").or_insert(Value::Array(Vec::new())).as_array_mut();
    let file = launch.budget.write("plugin.mjs", PLUGIN)?;
    plugins
        .with_context(|| format!("\"plugin\" in {NAME} is not a list; repair it"))?
        .push(file.into());
    Ok(vec![
        (NAME, Value::from(config).to_string()),
        // Each has a client of its own, which the script cannot lead.
        ("OPENCODE_EXPERIMENTAL_WEBSOCKETS", "false".into()),
        ("OPENCODE_EXPERIMENTAL_NATIVE_LLM", "false".into()),
    ])
}

/// Gemini CLI and Qwen Code, which comes from it, have settings of the same form.
fn check_settings(launch: &Launch, prefix: &str, own: &std::path::Path) -> Result<()> {
    let system = match prefix {
        "GEMINI" => system_directory("gemini-cli", "GeminiCli", r"ProgramData\gemini-cli"),
        _ => system_directory("qwen-code", "QwenCode", r"ProgramData\qwen-code"),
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

/// Told to, the script leaves a file and ends the agent at once.
fn check_loads(launch: &Launch, variables: &[(&str, String)], arguments: &[&str]) -> Result<()> {
    let (program, sign) = (launch.program()?, launch.budget.path().join("loaded"));
    let mut command = Command::new(&program);
    launch.environment.apply(&mut command);
    command
        .args(arguments)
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
        "{} does not load the script that leads it to the gate; use the build from npm, and leave its \
         plugins on",
        program.display()
    );
    Ok(())
}
