//! The wrappers, in the real shells.

use st_testkit::Home;

#[test]
fn an_agents_name_opens_a_terminal_unless_piped_or_inside_one() {
    for (shell, file, line) in [
        ("bash", ".bashrc", "alias claude='claude x'\neval \"$(st shell-init bash)\""),
        ("zsh", ".zshrc", "alias claude='claude x'\neval \"$(st shell-init zsh)\""),
        ("fish", ".config/fish/config.fish", "st shell-init fish | source"),
    ] {
        let home = Home::new();
        home.write(file, format!("{line}\n"));
        // With this directory in place, fish does not index every manual page in the background.
        home.write(".local/share/fish/generated_completions/.keep", "");
        home.script("claude", r#"shift $(($# - 1)); echo "[$1] in ${ST_TERMINAL:-none}."; exit 5"#);
        let window = home.pty(&[shell, "-i"]);
        window.send("claude piped | cat; command -v codex || echo no''ne missing\r");
        window.wait_text("[piped] in none.");
        window.wait_text("none missing");
        window.send("claude 'a b;$c'\r");
        let opened = home.wait_listing("a terminal", |listing| listing.terminals.first().cloned());
        window.wait_text(&format!("[a b;$c] in {}.", opened.id));

        let inside = home.terminal(&[shell, "-i"]);
        inside.submit("claude nested");
        inside.wait_text(&format!("[nested] in {}.", inside.id));
        assert_eq!(home.listing().terminals.len(), 2, "{shell}");
    }
}

#[test]
fn in_powershell_an_agents_name_opens_a_terminal_unless_its_output_is_wanted() {
    let home = Home::new();
    home.script("claude", r#"echo "[$1] in ${ST_TERMINAL:-none}.""#);
    let start =
        "st shell-init powershell | Out-String | Invoke-Expression; function prompt { 'ready> ' }";
    let pwsh = st_testkit::programs::PWSH.path();
    let window = home.pty(&[pwsh.to_str().unwrap(), "-NoProfile", "-NoExit", "-Command", start]);
    window.wait_text("ready>");
    window.send("claude filed > file; 1 | % { claude looped }; claude piped | cat; ");
    window.send("$said = claude kept; $said; claude --help; claude 'a b;$c'\r");
    let opened = home.wait_listing("a terminal", |listing| listing.terminals.first().cloned());
    window.wait_text(&format!("[a b;$c] in {}.", opened.id));
    assert_eq!(opened.command, ["claude", "a b;$c"]);
    assert_eq!(home.read("project/file"), "[filed] in none.\n");
    assert_eq!(home.listing().terminals.len(), 1);
}
