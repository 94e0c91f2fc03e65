//! A process on Windows, in the words that the same process would have elsewhere.

use std::borrow::Cow;

use crate::ids::Process;

/// npm makes the last two for each program that it installs.
const ENDINGS: [&str; 4] = [".exe", ".bat", ".cmd", ".ps1"];
/// PowerShell's options that take the next word as a value.
const VALUE_OPTIONS: [&str; 5] =
    ["-executionpolicy", "-ep", "-inputformat", "-outputformat", "-workingdirectory"];

/// Paths get slashes and small letters and lose their ending, and a shell runs `-c` or a script.
pub fn as_on_unix(process: &Process) -> Cow<'_, Process> {
    if !(cfg!(windows) || process.name.ends_with(".exe") && has_a_drive(process)) {
        return Cow::Borrowed(process);
    }
    let mut argv: Vec<String> = process.argv.iter().map(|word| plain(word)).collect();
    match argv.first().and_then(|first| first.rsplit('/').next()) {
        Some("cmd") => argv = of_cmd(&process.argv),
        Some("pwsh" | "powershell") => argv = of_powershell(&process.argv),
        _ => {}
    }
    Cow::Owned(Process { name: plain(&process.name), argv, ..*process })
}

fn has_a_drive(process: &Process) -> bool {
    process.argv.iter().any(|word| matches!(word.as_bytes(), [_, b':', b'\\', ..]))
}

fn plain(word: &str) -> String {
    let word = word.to_lowercase().replace('\\', "/");
    ENDINGS.iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(&word).into()
}

fn is_script(word: &str) -> bool {
    ENDINGS[1..].iter().any(|ending| word.to_lowercase().ends_with(ending))
}

fn shell(name: &str, is_inline: bool, rest: &[String]) -> Vec<String> {
    let start = [name].into_iter().chain(is_inline.then_some("-c")).map(String::from);
    start.chain(rest.iter().map(|word| plain(word))).collect()
}

/// With `/k` it stays after its command, as an interactive shell.
fn of_cmd(argv: &[String]) -> Vec<String> {
    match argv.iter().position(|word| word.eq_ignore_ascii_case("/c")) {
        Some(at) => {
            shell("cmd", !argv.get(at + 1).is_some_and(|it| is_script(it)), &argv[at + 1..])
        }
        None => shell("cmd", false, &[]),
    }
}

fn of_powershell(argv: &[String]) -> Vec<String> {
    let mut rest = &argv[1..];
    while let Some((first, after)) = rest.split_first() {
        rest = match first.to_lowercase().as_str() {
            "-noexit" => break,
            "-file" | "-f" => return shell("pwsh", false, after),
            "-command" | "-c" | "-encodedcommand" => return shell("pwsh", true, after),
            option if VALUE_OPTIONS.contains(&option) => after.get(1..).unwrap_or_default(),
            option if option.starts_with('-') => after,
            _ => return shell("pwsh", !is_script(first), rest),
        };
    }
    shell("pwsh", false, &[])
}

#[cfg(test)]
mod tests {
    use crate::agent::AgentKind::{Claude, Codex, Gemini};
    use crate::ids::{Process, ProcessId};
    use crate::tracker::recognise::{Role, is_go_between, is_interactive_shell, program};

    fn process(line: &str) -> Process {
        let argv = line.split('|').map(String::from).collect();
        Process { id: ProcessId { pid: 4, start: 0 }, parent: 0, name: "some.exe".into(), argv }
    }

    #[test]
    fn an_agent_is_known_by_its_program_its_package_or_its_shim() {
        for (line, expected) in [
            (r"C:\Users\A B\.local\bin\Claude.EXE", Some((Claude, Role::Program))),
            (
                r"node|C:\npm\\node_modules\@google\gemini-cli\bundle\index.js",
                Some((Gemini, Role::Program)),
            ),
            (r"C:\npm\codex.exe|app-server", Some((Codex, Role::Service))),
            (r"cmd.exe|/e:on|/d|/c|C:\a b\claude.cmd|-c", Some((Claude, Role::Wrapper))),
            (
                r"powershell.exe|-ExecutionPolicy|Bypass|-File|C:\npm\codex.ps1",
                Some((Codex, Role::Wrapper)),
            ),
            (r"C:\Windows\notepad.exe|C:\claude.cmd", None),
            (r"C:\Windows\System32\cmd.exe|/c|type|claude.cmd", None),
        ] {
            assert_eq!(program(&process(line)), expected, "{line}");
        }
    }

    #[test]
    fn a_hooks_shell_is_told_from_a_persons() {
        for (line, runs_a_hook) in [
            (r"C:\Windows\System32\cmd.exe|/d|/s|/c|C:/st.exe hook kimi", true),
            (
                r"C:\PowerShell\pwsh.exe|-NoProfile|-NonInteractive|-Command|C:/st.exe hook gemini",
                true,
            ),
            (r"C:\Git\usr\bin\bash.exe|-c|C:/st.exe hook claude", true),
            (r"C:\Windows\System32\cmd.exe|/k|vars.bat", false),
            (r"C:\PowerShell\pwsh.exe|-ExecutionPolicy|Bypass|-NoExit|-Command|. start.ps1", false),
        ] {
            let process = process(line);
            assert_eq!(
                (is_go_between(&process), is_interactive_shell(&process)),
                (runs_a_hook, !runs_a_hook),
                "{line}"
            );
        }
    }
}
