//! `st shell-init`: functions that open an agent in an `st` terminal when its name is typed.

use std::process::ExitCode;

use anyhow::Result;
use st_core::agent::AgentKind;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

/// Only a program gets a wrapper: a function of the user's own stays, and a missing agent stays missing.
const BASH: &str = "if type -P AGENT >/dev/null && ! declare -F AGENT >/dev/null; then";
const ZSH: &str = "if (( $+commands[AGENT] && ! $+functions[AGENT] )); then";
/// The keyword keeps an alias of the same name from being expanded in the definition.
const POSIX: &str = r#"
  function AGENT {
    case "${1-}" in -h | --help | -v | -V | --version) command AGENT "$@"; return ;; esac
    if [ -z "${ST_TERMINAL-}" ] && [ -t 0 ] && [ -t 1 ] && command -v st >/dev/null; then
      command st new -- AGENT "$@"
    else
      command AGENT "$@"
    fi
  }
fi
"#;
const FISH: &str = r#"if command -q AGENT; and not functions -q AGENT
  function AGENT
    if test -z "$ST_TERMINAL"; and isatty stdin; and isatty stdout; and command -q st
      and not contains -- "$argv[1]" -h --help -v -V --version
      command st new -- AGENT $argv
    else
      command AGENT $argv
    end
  end
end
"#;

/// A function's output may be captured with no stream redirected, so the line itself is looked at.
const POWERSHELL: &str = r#"if ((Get-Command AGENT -CommandType Application, ExternalScript -ErrorAction Ignore) -and
    -not (Test-Path Function:AGENT)) {
  function global:AGENT {
    $program = @(Get-Command AGENT -CommandType Application, ExternalScript)[0]
    $st = Get-Command st -CommandType Application -ErrorAction Ignore | Select-Object -First 1
    if ($MyInvocation.ExpectingInput) {
      $input | & $program @args
    } elseif ($env:ST_TERMINAL -or -not $st -or $MyInvocation.PipelineLength -gt 1 -or
        @(Get-PSCallStack).Count -gt 2 -or
        $MyInvocation.Line.Substring($MyInvocation.OffsetInLine - 1).Contains('>') -or
        $MyInvocation.Line.Substring(0, $MyInvocation.OffsetInLine - 1) -match '[=(]\s*$' -or
        [Console]::IsInputRedirected -or [Console]::IsOutputRedirected -or
        ($args.Count -gt 0 -and $args[0] -cin '-h', '--help', '-v', '-V', '--version')) {
      & $program @args
    } else {
      & $st new '--' AGENT @args
    }
  }
}
"#;

pub fn run(shell: Shell) -> Result<ExitCode> {
    let template = match shell {
        Shell::Bash => [BASH, POSIX].concat(),
        Shell::Zsh => [ZSH, POSIX].concat(),
        Shell::Fish => FISH.into(),
        Shell::Powershell => POWERSHELL.into(),
    };
    crate::output::print(
        AgentKind::ALL.map(|agent| template.replace("AGENT", agent.name())).concat(),
    )?;
    Ok(ExitCode::SUCCESS)
}
