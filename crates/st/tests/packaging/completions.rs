//! Pressing Tab in bash, zsh, fish and PowerShell.

use st_testkit::Home;

/// Two terminals: one with a plain name, and one whose name would run a command if it were expanded.
fn home_with_terminals(shell: &str, file: &str) -> (Home, String) {
    let home = Home::new();
    home.write(file, home.st(&["completions", shell]).ok());
    home.terminal_with(&["--name", "zebra-api"], &["cat"]);
    let odd = home.terminal_with(&["--name", "$(touch ran)"], &["cat"]).id;
    (home, odd)
}

fn tab_completes(home: &Home, shell: &[&str], odd: &str) {
    let window = home.pty(shell);
    window.wait_text("ready>");
    let odd_start = format!("st kill {}", &odd[..odd.len() - 1]);
    for (typed, completed) in [
        ("st comple", "st completions"),
        ("st rel\tserve --max-ph", "st relay serve --max-phones"),
        ("st attach zeb", "st attach zebra-api"),
        (&odd_start, &format!("st kill {odd}")),
    ] {
        window.send(format!("\x15{typed}\t"));
        window.wait_text(&format!("ready> {completed}"));
    }
    assert!(!home.project().join("ran").exists());
}

#[test]
fn bash_completes_commands_flags_and_terminals() {
    let (home, odd) = home_with_terminals("bash", "st.bash");
    let startup = home.write("bashrc", "source ~/st.bash; PS1='ready> '");
    tab_completes(&home, &["bash", "--rcfile", startup.to_str().unwrap()], &odd);
}

#[test]
fn zsh_completes_commands_flags_and_terminals() {
    let (home, odd) = home_with_terminals("zsh", "functions/_st");
    home.write(".zshrc", "fpath+=~/functions; autoload compinit; compinit -u; PS1='ready> '");
    tab_completes(&home, &["zsh", "--no-globalrcs"], &odd);
}

#[test]
fn fish_completes_commands_flags_and_terminals() {
    let (home, odd) = home_with_terminals("fish", "st.fish");
    let offered = |line: &str| {
        let script = format!("source ~/st.fish; complete -C '{line}' | cut -f1 | sort");
        st_testkit::Ran::from(home.command("fish").args(["--no-config", "-c", &script]), b"").ok()
    };
    assert_eq!(offered("st comple"), "completions\n");
    assert_eq!(offered("st relay serve --max-ph"), "--max-phones\n");
    let mut terminals = [odd.as_str(), "zebra-api"];
    terminals.sort_unstable();
    assert_eq!(offered("st attach ").lines().collect::<Vec<_>>(), terminals);
}

#[test]
fn powershell_completes_commands_flags_and_terminals() {
    let (home, _) = home_with_terminals("powershell", "st.ps1");
    let script = "Get-Content -Raw ~/st.ps1 | Invoke-Expression
        'st comple', 'st relay serve --max-ph', 'st attach zeb' | ForEach-Object {
            (TabExpansion2 $_ $_.Length).CompletionMatches.CompletionText -join ' ' }";
    let mut pwsh = home.command(st_testkit::programs::PWSH.path());
    let offered = st_testkit::Ran::from(pwsh.args(["-NoProfile", "-Command", script]), b"").ok();
    assert_eq!(offered, "completions\n--max-phones\nzebra-api\n");
}

#[test]
fn completing_starts_nothing_and_an_unknown_shell_is_bad_usage() {
    let home = Home::new();
    assert_eq!(home.st(&["complete-terminal"]).ok(), "");
    for shell in ["elvish", "powershell"] {
        assert!(home.st(&["completions", shell]).ok().contains("--max-phones"));
    }
    assert!(!home.dirs().state.exists());
    assert!(home.st(&["completions", "csh"]).fails(2).contains("bash"));
}
