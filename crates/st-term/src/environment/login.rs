//! Asking the user's own shell what a new window would have in a directory.
//!
//! The shell runs as a desktop runs it: once to log in, and with the result once more for the
//! window. It has no terminal, so a question in its files gets no answer, and it reports over a
//! socket, so nothing that they print or redirect matters and no value touches the disk.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use st_os::dirs::Dirs;
use st_os::{descriptors, permissions, poll, process, socket, spawn};

use super::{Environment, ssh_agent};

/// The hidden command that runs `report`.
pub const REPORT_COMMAND: &str = "report-environment";
/// For each run of the shell. `ST_SHELL_TIMEOUT` changes it.
const TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_POLL: Duration = Duration::from_millis(20);
/// A longer report is refused. No system starts a program with a tenth as much.
const MAX_REPORT: u64 = 64 << 20;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// What logging in gives a shell before its own files run. All else of this process's is left out.
const FROM_THE_SESSION: [&str; 11] = [
    "HOME",
    "LANG",
    "ST_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "WSL_INTEROP",
    ssh_agent::VARIABLE,
];
/// Files that hand every new window to a multiplexer look for these first.
const ALREADY_INSIDE: [(&str, &str); 4] =
    [("TMUX", "/dev/null,0,0"), ("STY", "none"), ("ZELLIJ", "0"), ("ST_TERMINAL", "none")];
const REPORT_WITH: &str = "ST_REPORT_WITH";
const REPORT_TO: &str = "ST_REPORT_TO";
const REPORT_IN: &str = "ST_REPORT_IN";

/// Every shell reads this alike.
const REPORT_FROM_ANY_SHELL: &str = r#"/bin/sh -c 'exec "$ST_REPORT_WITH" report-environment'"#;
/// direnv and mise act just before a prompt. So do commands that write the history, which this
/// shell has not read.
const BASH_PROMPT: &str = r#"cd "$ST_REPORT_IN"; enable -n history; function history { :; }
for st_hook in "${PROMPT_COMMAND[@]-}"; do eval "$st_hook"; done"#;
const ZSH_PROMPT: &str = r#"cd "$ST_REPORT_IN"; function fc { :; }
for st_hook in precmd ${precmd_functions-}; do (( $+functions[$st_hook] )) && $st_hook; done"#;
const FISH_PROMPT: &str = r#"cd "$ST_REPORT_IN"; emit fish_prompt"#;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum For {
    /// An interactive shell, which reads the rest of its files itself.
    Shell,
    Program,
}

#[derive(Clone)]
pub struct Login {
    pub environment: Environment,
    /// Why some of the user's files are not in it.
    pub problem: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("did not finish within {} s", .0.as_secs())]
struct TimedOut(Duration);

/// It never fails: what the shell does not give is left out, and `problem` says so.
pub fn ask(dirs: &Dirs, directory: &Path, purpose: For) -> Login {
    if let Some(variables) = st_os::user::login_variables() {
        let mut environment =
            Environment { variables: variables.into_iter().collect(), ..Environment::default() };
        keep_state_directory(dirs, &mut environment);
        return Login { environment, problem: None };
    }
    let mut login = Login { environment: at_login(), problem: None };
    let shell = Path::new(login.environment.shell()).to_owned();
    let name = shell.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let before_prompt = match name {
        "bash" => Some(BASH_PROMPT),
        "zsh" => Some(ZSH_PROMPT),
        "fish" => Some(FISH_PROMPT),
        _ => None,
    };
    let report = match before_prompt {
        Some(_) => format!(r#"exec "${REPORT_WITH}" {REPORT_COMMAND}"#),
        None => REPORT_FROM_ANY_SHELL.into(),
    };
    let window = format!("{}\n{report}", before_prompt.unwrap_or_default());
    // csh takes -l only alone.
    let logs_in = (!name.ends_with("csh")).then_some(("-l", report.as_str()));
    let opens_window = (purpose == For::Program).then_some(("-i", window.trim_start()));
    for (flag, script) in logs_in.into_iter().chain(opens_window) {
        let run = Run { dirs, directory, shell: &shell, flag, script, with: &login.environment };
        let reported = run.once(false).or_else(|error| match error.is::<TimedOut>() {
            true => Err(error),
            false => run.once(true),
        });
        match reported {
            Ok(environment) => login.environment = environment,
            Err(error) => {
                let what = format!("the start-up files of {} {flag}", shell.display());
                login.problem.get_or_insert(format!("{what} were left out: it {error:#}"));
            }
        }
    }
    keep_state_directory(dirs, &mut login.environment);
    login
}

/// Whether this process was started by the files of a shell that `ask` is waiting for.
pub fn is_being_asked() -> bool {
    std::env::var_os(REPORT_TO).is_some_and(|socket| Path::new(&socket).exists())
}

fn at_login() -> Environment {
    let own = Environment::of_caller();
    let mut seed = Environment {
        open_files: Some(descriptors::limit_for_programs()),
        ..Environment::default()
    };
    for name in FROM_THE_SESSION {
        seed.set(name, own.get(name));
    }
    let user = st_os::user::current();
    for name in ["USER", "LOGNAME"] {
        seed.set(name, user.as_ref().map(|user| &*user.name).or(own.get(name)));
    }
    // A Nix shell puts a bash of its own there.
    let chosen = own.get("SHELL").filter(|_| own.get("IN_NIX_SHELL").is_none());
    seed.set("SHELL", chosen.or(user.as_ref().map(|user| &*user.shell)));
    seed.set("PATH", Some(SYSTEM_PATH));
    seed.set("TERM", Some("xterm-256color"));
    seed.set("COLORTERM", Some("truecolor"));
    if seed.get("LANG").is_none_or(|language| language == "C" || language == "POSIX") {
        seed.set("LANG", Some(if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" }));
    }
    if cfg!(target_os = "macos") {
        // launchd gives each user one, and no file sets it.
        seed.set(
            "TMPDIR",
            own.get("TMPDIR").filter(|it| Path::new(it).starts_with("/var/folders")),
        );
    }
    // PAM reads this file. Ubuntu's PATH is in it.
    let system = std::fs::read_to_string("/etc/environment").unwrap_or_default();
    for (name, value) in system.lines().filter_map(assignment) {
        seed.set(name, Some(value));
    }
    seed
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let is_name =
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    (is_name && !value.contains('\0')).then(|| (name, value.trim_matches(['"', '\''])))
}

/// The terminal's hooks must reach the daemon that lists it, whatever the files say.
fn keep_state_directory(dirs: &Dirs, environment: &mut Environment) {
    let is_moved = |name: &str| environment.get(name) != std::env::var_os(name).as_deref();
    if environment.get("ST_HOME").is_some()
        || st_os::dirs::STATE_VARIABLES.into_iter().any(is_moved)
    {
        environment.set("ST_HOME", Some(&dirs.state));
    }
}

struct Run<'a> {
    dirs: &'a Dirs,
    directory: &'a Path,
    shell: &'a Path,
    flag: &'a str,
    script: &'a str,
    with: &'a Environment,
}

impl Run<'_> {
    /// `was_replaced`: on the first try, the files ran another program in the shell's place. If that
    /// is a shell, it reads its input; if a multiplexer, the files may go by `TERM`.
    fn once(&self, was_replaced: bool) -> Result<Environment> {
        let path = self.dirs.runtime.join(format!("login-{}.sock", st_os::random::name::<8>()?));
        let listener = socket::listen(&path).context("has no socket to report to")?;
        let reported = self.start(&path, was_replaced).and_then(|mut shell| {
            let reported = receive(&listener, &mut shell);
            // Whatever the files left running may belong to the variables, as an ssh-agent does.
            let _ = match reported {
                Ok(_) => shell.kill(),
                Err(_) => process::kill_group(&shell),
            };
            let _ = shell.wait();
            reported
        });
        let _ = std::fs::remove_file(path);
        let mut environment = reported?;
        let guards = ALREADY_INSIDE.map(|(name, _)| name);
        let own = [REPORT_WITH, REPORT_TO, REPORT_IN, "SHLVL", "_", "PWD", "OLDPWD", "GPG_TTY"];
        guards.iter().chain(&own).for_each(|name| environment.remove(name));
        environment.set("TERM", self.with.get("TERM"));
        Ok(environment)
    }

    fn start(&self, socket: &Path, was_replaced: bool) -> Result<Child> {
        let mut command = Command::new(self.shell);
        self.with.apply(&mut command);
        command.args([self.flag, "-c", self.script]).current_dir(self.directory);
        command.envs(ALREADY_INSIDE).env("PWD", self.directory).env(REPORT_IN, self.directory);
        command.env(REPORT_WITH, spawn::own_executable()?).env(REPORT_TO, socket);
        command.envs(was_replaced.then_some(("TERM", "tmux-256color")));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        spawn::without_terminal(&mut command);
        let mut shell = command.spawn().context("cannot be run")?;
        if let Some(mut input) = shell.stdin.take().filter(|_| was_replaced) {
            let _ = writeln!(input, "{REPORT_FROM_ANY_SHELL}");
        }
        Ok(shell)
    }
}

fn receive(listener: &socket::Listener, shell: &mut Child) -> Result<Environment> {
    let chosen = std::env::var("ST_SHELL_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok());
    let timeout = chosen.filter(|seconds| *seconds > 0).map_or(TIMEOUT, Duration::from_secs);
    let start = Instant::now();
    loop {
        let ending = shell.try_wait()?;
        if poll::readable(listener, EXIT_POLL) {
            break;
        } else if let Some(ending) = ending {
            bail!("ended before it ran st's command ({ending})");
        } else if start.elapsed() > timeout {
            bail!(TimedOut(timeout));
        }
    }
    let stream = listener.accept()?;
    stream.set_read_timeout(Some(timeout))?;
    let mut report = Vec::new();
    stream.take(MAX_REPORT).read_to_end(&mut report)?;
    // The parser's message could quote a value.
    serde_json::from_slice(&report).ok().context("gave only part of its variables")
}

/// The other end: what the shell runs once it has read its files.
pub fn report() -> ExitCode {
    let environment = Environment {
        variables: std::env::vars_os().collect(),
        umask: Some(permissions::take_umask()),
        open_files: Some(descriptors::limit()),
    };
    let send = || -> Result<()> {
        let to = environment.get(REPORT_TO).context("st starts this command itself")?;
        Ok(socket::connect(to.as_ref())?.write_all(&serde_json::to_vec(&environment)?)?)
    };
    if send().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_file_gives_only_its_assignments() {
        let file = "# A=1\nPATH=\"/bin:/snap/bin\"\r\n\n export B='x y'\nnonsense\n=1\n";
        let found: Vec<_> = file.lines().filter_map(assignment).collect();
        assert_eq!(found, [("PATH", "/bin:/snap/bin"), ("B", "x y")]);
    }
}
