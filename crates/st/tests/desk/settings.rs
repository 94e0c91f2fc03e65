//! `config.toml`, as people save it.

use crate::{configure, home};

#[test]
fn settings_hold_until_a_flag_or_a_variable_says_otherwise() {
    let home = home();
    let text = "\u{feff}# mine\r\n[attach]\r\n\tdetach_key = \"Ctrl-Q\" # not the usual\r\n\r\n[new]\r\n\
                command = \"sh -c 'stty size; exec cat'\"\r\nsize = '91x17'";
    let kept = home.write("dotfiles/st.toml", text);
    home.dirs().create().unwrap();
    std::os::unix::fs::symlink(&kept, home.dirs().state.join("config.toml")).unwrap();
    home.terminal_with(&["--name", "usual"], &[]).wait_text("17 91");
    home.terminal_with(&["--size", "50x10"], &[]).wait_text("10 50");
    for (variable, key) in [("", "\x11"), ("C-t", "\x14")] {
        home.set_env("ST_DETACH_KEY", variable);
        let window = home.pty(&["st", "attach", "usual"]);
        window.wait_text("17 91");
        window.send(key);
        assert_eq!(window.wait_exit(), 0);
    }
    assert_eq!(home.read(&kept), text);
    std::fs::remove_file(kept).unwrap();
    assert!(home.st(&["new", "-d"]).fails(1).contains("a link to nothing"));
}

#[test]
fn a_mistake_is_named_by_the_command_and_by_the_doctor_and_stops_no_terminal() {
    let home = home();
    let terminal = home.terminal(&["cat"]);
    let utf16: Vec<u8> = "\u{feff}[alerts]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, said) in [
        (&b"[alerts]\n\nbel = false"[..], "config.toml, line 3: alerts.bel is not a setting"),
        (b"[attach]\ndetach_key = \"C-\\\"", "config.toml, line 2: `detach_key"),
        (b"[attach]\ndetach_key = \"C-\\\"\n", "write a backslash between single quotes"),
        ("top.mouse =\u{a0}true".as_bytes(), "retype U+00A0"),
        (b"\n# caf\xe9", "config.toml, line 2: this is not UTF-8"),
        (&utf16, "config.toml, line 1: this is not UTF-8"),
    ] {
        configure(&home, text);
        let message = home.st(&["new", "-d", "cat"]).fails(1);
        assert!(message.contains(said), "{message}");
    }
    assert!(home.st(&["doctor"]).stdout.contains("line 1: this is not UTF-8"));
    assert!(home.st(&["ls"]).stderr.contains("line 1: this is not UTF-8"));
    terminal.submit("still here");
    terminal.wait_text("still here");
}

#[test]
fn the_manuals_example_is_valid() {
    let page = include_str!("../../../../docs/settings.md");
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let config = st_daemon::config::Config::parse(example, "settings.md".as_ref()).unwrap();
    assert_ne!(config, Default::default());
}
