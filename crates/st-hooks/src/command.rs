//! The command that an agent runs: writing it, and telling it from anybody else's.

use st_core::agent::AgentKind;

/// The version of an entry that carries no `--hv`.
pub const OLDEST_VERSION: u32 = 1;

/// A guard for an agent that takes a failed hook for a denial. Windows PowerShell has no `||`.
pub const ALWAYS_SUCCEED: &str = if cfg!(windows) { "; exit 0" } else { " 2>/dev/null || true" };

/// The `st` that entries are to run.
#[derive(Clone, Copy)]
pub struct St<'a> {
    pub path: &'a str,
    /// Whether another name, such as a symlink or a bare `st`, is as good as `path`.
    pub is_alias: &'a dyn Fn(&str) -> bool,
}

impl St<'_> {
    pub fn answers_to(&self, program: &str) -> bool {
        program == self.path || (self.is_alias)(program)
    }

    /// Whether `program` is some st, here or gone.
    fn could_be(&self, program: &str) -> bool {
        program == self.path
            || matches!(program.rsplit(std::path::is_separator).next(), Some("st" | "st.exe"))
    }

    /// Reads an argument vector; `None` unless all of it is `st hook <agent> [--hv N]`.
    pub fn read_argv(&self, agent: AgentKind, argv: &[&str]) -> Option<Invocation> {
        let [program, "hook", name, flags @ ..] = argv else { return None };
        let version = match flags {
            [] => None,
            ["--hv", number] => Some(number.parse().ok()?),
            [flag] => Some(flag.strip_prefix("--hv=")?.parse().ok()?),
            _ => return None,
        };
        (*name == agent.name() && self.could_be(program)).then(|| Invocation {
            program: program.to_string(),
            word: program.to_string(),
            argv: argv.iter().map(|word| word.to_string()).collect(),
            version,
        })
    }

    /// Reads a shell command; `None` unless all of it is st's, with or without `guard`.
    pub fn read_command(
        &self,
        agent: AgentKind,
        shell: Shell,
        guard: &str,
        command: &str,
    ) -> Option<Invocation> {
        let through_shell =
            shell.starter().iter().chain([&command]).map(|it| it.to_string()).collect();
        let command = command.trim_matches(' ');
        let command = command.strip_suffix(guard).unwrap_or(command);
        // PowerShell's way to run a quoted path.
        let called = command.strip_prefix("& ").unwrap_or(command);
        let (program, rest) = first_word(called)?;
        let arguments = rest.split(' ').filter(|argument| !argument.is_empty());
        let argv: Vec<&str> = [program.as_str()].into_iter().chain(arguments).collect();
        let word = command[..command.len() - rest.len()].into();
        Some(Invocation { word, argv: through_shell, ..self.read_argv(agent, &argv)? })
    }
}

/// One of st's own commands, as found in a file.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// Unquoted. A leading `~/` stands for the home directory.
    pub program: String,
    /// As written.
    pub word: String,
    /// What the agent runs.
    pub argv: Vec<String>,
    pub version: Option<u32>,
}

/// The shells that an agent may run its hooks with.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::enum_variant_names, reason = "PowerShell is a name")]
pub enum Shell {
    Posix,
    PosixOrPowerShell,
    /// cmd.exe. What is written for it runs in Git Bash too.
    Cmd,
}

impl Shell {
    pub const fn or_on_windows(self, there: Self) -> Self {
        if cfg!(windows) { there } else { self }
    }

    /// The words before a command that run it.
    fn starter(self) -> &'static [&'static str] {
        match self {
            Self::Cmd => &["cmd.exe", "/d", "/s", "/c"],
            _ if cfg!(windows) => &["powershell.exe", "-NoProfile", "-Command"],
            _ => &["/bin/sh", "-c"],
        }
    }

    /// An absolute path as the first word of a command.
    pub fn quote(self, path: &str) -> String {
        match self {
            _ if needs_no_quotes(path) => path.into(),
            Self::Cmd => format!("\"{path}\""),
            // Gemini CLI and Qwen Code expand `$NAME` in settings before any shell sees the quotes.
            Self::Posix => format!("'{}'", path.replace('\'', r"'\''").replace('$', "$''")),
            Self::PosixOrPowerShell => {
                path.split('/').map(quote_part).collect::<Vec<_>>().join("/")
            }
        }
    }

    /// PowerShell takes a word that opens with a quote for a string, and sh has no `&` operator.
    pub fn runs(self, word: &str) -> bool {
        match self {
            _ if word.starts_with('&') => false,
            Self::Posix => true,
            Self::Cmd => !word.starts_with(['\'', '~']),
            // Git Bash would drop the backslashes of a Windows path.
            Self::PosixOrPowerShell => {
                !(word.starts_with(['"', '\'']) || cfg!(windows) && word.contains('\\'))
            }
        }
    }
}

pub fn needs_no_quotes(path: &str) -> bool {
    // A drive's colon and a short name's tilde mean nothing to any shell.
    let has_drive = cfg!(windows) && matches!(path.as_bytes(), [_, b':', ..]);
    path.chars().all(|it| is_plain(it) || has_drive && matches!(it, ':' | '~'))
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "/._-+".contains(character)
}

/// The two shells escape differently, so this only switches between the two kinds of quote.
fn quote_part(part: &str) -> String {
    if needs_no_quotes(part) {
        return part.into();
    }
    let mark = |character: &char| if "$`\"\\!“”„".contains(*character) { '\'' } else { '"' };
    let characters: Vec<char> = part.chars().collect();
    let runs = characters.chunk_by(|left, right| mark(left) == mark(right));
    runs.map(|run| format!("{0}{1}{0}", mark(&run[0]), String::from_iter(run))).collect()
}

/// A command's first word, unquoted, and what follows it. `None` if a shell would make more of it
/// than one path: an assignment, a substitution, an operator or a pattern.
fn first_word(command: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    let mut quote = None;
    let mut rest = command;
    loop {
        if word.is_empty()
            && quote != Some('\'')
            && let Some(after) = rest.strip_prefix("$HOME").or_else(|| rest.strip_prefix("${HOME}"))
        {
            word.push('~');
            rest = after;
        }
        let mut characters = rest.chars();
        match (quote, characters.next()?) {
            (None, ' ') => return Some((word, rest)),
            (None, mark @ ('\'' | '"')) => quote = Some(mark),
            (Some(open), mark) if open == mark => quote = None,
            (_, '\\') if cfg!(windows) => word.push('/'),
            (Some('\''), character) => word.push(character),
            (_, '\\') => word.push(characters.next()?),
            // cmd.exe gives these no meaning, and a path for it has no other kind of quote.
            (Some('"'), character) if cfg!(windows) && word.contains(':') => word.push(character),
            (_, '$' | '`') => return None,
            (None, '=') if !word.contains('/') => return None,
            (None, character) if character.is_control() || ";&|<>(){}*?[#".contains(character) => {
                return None;
            }
            (_, character) => word.push(character),
        }
        rest = characters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ST: St = St { path: "/bin/st", is_alias: &|_| false };

    fn read(command: &str) -> Option<(String, Option<u32>)> {
        ST.read_command(AgentKind::Claude, Shell::Posix, "", command)
            .map(|found| (found.program, found.version))
    }

    #[test]
    fn sts_own_command_is_known_at_any_path_and_in_any_quoting() {
        for (command, program, version) in [
            ("st hook claude", "st", None),
            ("/old/st  hook claude --hv 7 ", "/old/st", Some(7)),
            ("'/a b/st' hook claude --hv=2", "/a b/st", Some(2)),
            (r#"/a/"b c"/st hook claude"#, "/a/b c/st", None),
            (r"/a\ b/st hook claude", "/a b/st", None),
            (r#""$HOME/bin/st" hook claude"#, "~/bin/st", None),
            ("& '/a b/st.exe' hook claude", "/a b/st.exe", None),
        ] {
            assert_eq!(read(command), Some((program.into(), version)), "{command}");
        }
    }

    #[test]
    fn a_wrapper_or_compound_command_is_the_users() {
        for command in [
            "st hook claude; say done",
            "st hook claude --hv 2 | tee log",
            "st hook claude --hv 2 || true",
            "st hook claude --hv 2\nsay done",
            "st hook claude --mine",
            "st hook codex",
            "say;/bin/st hook claude",
            "true\n/bin/st hook claude",
            "#/bin/st hook claude",
            "ST_HOME=/x st hook claude",
            "X=/bin/st hook claude",
            "nice /bin/st hook claude",
            "$(dirname x)/st hook claude",
            "/bin/test hook claude",
            "/bin/st-wrapper hook claude",
            "sh -c 'st hook claude'",
        ] {
            assert_eq!(read(command), None, "{command}");
        }
    }

    #[test]
    fn a_quoted_path_reads_back_as_itself() {
        for shell in [Shell::Posix, Shell::PosixOrPowerShell] {
            for part in ["a b", "it's", "$HOME", "`x`", "a\"b\\", "(x86)", "é “q” ‘q’", "a=b;#*"]
            {
                let path = format!("/{part}/st");
                let command = format!("{} hook claude", shell.quote(&path));
                assert_eq!(read(&command), Some((path, None)), "{command}");
            }
        }
    }
}
