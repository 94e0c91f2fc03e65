//! The test kit for programs that are not Rust tests.

use std::collections::HashMap;
use std::io::BufRead;
use std::process::ExitCode;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use st_testkit::{Agent, Hold, Home, Provider, Reply, programs};

const USAGE: &str = r#"usage: st-testkit prefetch [NAME...]  install these pinned programs, or all of them
       st-testkit path NAME           print one's executable, such as claude, nodejs or released-st;
                                      exits 77 if this machine has no way to get it
       st-testkit serve [AGENT...]    a temporary home with these agents and a scripted provider

An AGENT starts in its default permission mode, and AGENT:manual in the one that always asks.
serve prints {"env", "cwd", "st", "provider"} on one line, then answers each JSON line on its
input with one. When the input ends it removes the home and ends what "run" started there.
  {"on": "TRIGGER", "replies": [REPLY...]}    script a turn
  {"release": "NAME"}                         let held replies go on
  {"run": ["st", "new", "-d", "claude"]}      answers {"code", "stdout", "stderr"}
  {"requests": true}                          answers [{"path", "body"}...]
REPLY has any of "text", "shell" (a list of commands), "tools" (a list of [name, input]),
"error" (an HTTP status), "hold" (a name) and "input_tokens"."#;

#[derive(Deserialize)]
#[serde(untagged)]
enum Order {
    Script { on: String, replies: Vec<Step> },
    Release { release: String },
    Run { run: Vec<String> },
    Requests { requests: bool },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    text: Option<String>,
    shell: Vec<String>,
    tools: Vec<(String, Value)>,
    error: Option<u16>,
    hold: Option<String>,
    input_tokens: Option<u64>,
}

impl Step {
    fn reply(self, holds: &mut HashMap<String, Hold>) -> Reply {
        let reply = match (self.error, self.text) {
            (Some(status), text) => {
                Reply::error(status, text.as_deref().unwrap_or("Scripted error"))
            }
            (None, Some(text)) => Reply::text(&text),
            (None, None) => Reply::default(),
        };
        let usual = st_testkit::Usage::default();
        let reply = reply
            .usage(st_testkit::Usage { input: self.input_tokens.unwrap_or(usual.input), ..usual });
        let reply = self.shell.iter().fold(reply, |reply, command| reply.and_shell(command));
        let reply =
            self.tools.into_iter().fold(reply, |reply, (name, input)| reply.and_tool(&name, input));
        match self.hold {
            Some(name) => reply.held(holds.entry(name).or_default()),
            None => reply,
        }
    }
}

fn serve(agents: &[&str]) -> Result<()> {
    let (provider, home) = (Provider::start(), Home::new());
    for name in agents {
        let agent = match name.strip_suffix(":manual") {
            Some(name) => Agent::of(name.parse()?).in_manual_mode(),
            None => Agent::of(name.parse()?),
        };
        home.add_agent(agent, &provider);
    }
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let env: HashMap<_, _> =
        home.env().into_iter().map(|(name, value)| (text(name), text(value))).collect();
    let st = home.bin().join("st");
    println!(
        "{}",
        json!({"env": env, "cwd": home.project(), "st": st, "provider": provider.url()})
    );
    let mut holds = HashMap::new();
    for line in std::io::stdin().lock().lines() {
        let answer = match serde_json::from_str(&line?) {
            Ok(Order::Script { on, replies }) => {
                provider.on(&on, replies.into_iter().map(|step| step.reply(&mut holds)));
                json!({})
            }
            Ok(Order::Release { release }) => {
                holds.entry(release).or_default().release();
                json!({})
            }
            Ok(Order::Run { run }) if !run.is_empty() => {
                let ran = st_testkit::Ran::from(home.command(&run[0]).args(&run[1..]), b"");
                json!({"code": ran.code, "stdout": ran.stdout, "stderr": ran.stderr})
            }
            Ok(Order::Requests { requests: true }) => {
                let requests = provider.requests().into_iter();
                requests
                    .map(|request| json!({"path": request.path, "body": request.body}))
                    .collect()
            }
            _ => json!({"error": "not an order; run st-testkit with no arguments for the list"}),
        };
        println!("{answer}");
    }
    Ok(())
}

fn print_path(program: programs::Program) -> ExitCode {
    match program.get() {
        Ok(path) => println!("{}", path.display()),
        Err(reason) => {
            eprintln!("{reason}");
            return programs::UNAVAILABLE.into();
        }
    }
    ExitCode::SUCCESS
}

fn main() -> Result<ExitCode> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let mut pinned = programs::ALL.into_iter().chain(programs::RELEASES);
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["prefetch", ref names @ ..] => std::thread::scope(|scope| {
            for program in pinned.filter(|it| names.is_empty() || names.contains(&it.name)) {
                scope.spawn(move || print_path(program));
            }
        }),
        ["path", name] if let Some(program) = pinned.find(|program| program.name == name) => {
            return Ok(print_path(program));
        }
        ["serve", ref agents @ ..] => serve(agents)?,
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
