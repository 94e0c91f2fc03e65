//! `st top` in a window of 80 by 24.

use alacritty_terminal::vte::ansi::{Color, NamedColor};
use st_core::listing::State;
use st_os::signal::Signal;
use st_testkit::pty::TermMode;
use st_testkit::{Pty, wait_until};

use crate::project::Project;
use crate::{home, puppet, read_the_prompt, top, wait_selected};

#[test]
fn it_lists_waiting_first_answers_attaches_and_comes_back_to_the_longest_wait() {
    let home = home();
    let shell = home.terminal_with(&["--name", "shell"], &["sh"]);
    let (api, web) = (puppet(&home, "api"), puppet(&home, "web"));
    web.ask("npm publish");
    api.ask("cargo publish");
    let window = top(&home);
    let screen = wait_selected(&window, "web");
    let names: Vec<_> = screen.lines().skip(1).take(3).map(|row| &row[2..5]).collect();
    assert_eq!(names, ["web", "api", "she"], "{screen}");

    // A paste is no key.
    read_the_prompt(&window, "1 y Yes");
    window.send("\x1b[200~y\x1b[201~");
    window.wait_text("A paste goes only into a field");
    window.send("n");
    web.wait_keys("4");
    // A second tap must not reach the prompt that follows.
    web.finish("npm publish");
    web.ask("rm -rf dist");
    window.wait_screen("the next prompt", |it| {
        it.contains("\nrm -rf dist") && it.contains("1 y Yes")
    });
    window.send(" yy");
    window.wait_text("Read");
    wait_selected(&window, "api");

    window.send("G");
    wait_selected(&window, "shell");
    shell.submit("echo live-$((6 * 7))");
    window.wait_text("live-42");
    window.send("\r");
    wait_until("the shell", || !window.mode().contains(TermMode::ALT_SCREEN));
    window.wait_text("live-42");
    window.send("\x1c");
    wait_selected(&window, "api");
    window.send("\r");
    window.wait_text("Esc to cancel · Tab to amend");
    window.send("\x1c");
    wait_selected(&window, "api");
    api.assert_only_keys("");
    web.assert_only_keys("4");
}

#[test]
fn a_second_enter_answers_no_dialog_here_or_on_another_machine() {
    let (here, lab) = (home(), home());
    let _link = crate::machines::pair(&here, &lab, "lab", &[]);
    for (home, name) in [(&here, "api"), (&lab, "lab:api")] {
        let api = puppet(home, "api");
        api.ask("cargo publish");
        let window = top(&here);
        wait_selected(&window, name);
        window.send("\r");
        // Held down until the dialog is there, and a little longer.
        wait_until("the dialog", || {
            window.send("\r");
            window.screen().contains("Tab to amend")
        });
        window.send("\r");
        // Another machine takes this key however new the dialog is.
        window.send("\x03");
        api.wait_keys("\x03");
        api.finish("cargo publish");
    }
}

#[test]
fn text_with_no_field_to_go_into_is_not_taken_for_keys() {
    let home = home();
    let api = puppet(&home, "api");
    home.terminal_with(&["--name", "brief"], &["head", "-n1"]);
    api.ask("cargo publish");
    let window = top(&home);
    // Each ends as if to kill and then to allow.
    read_the_prompt(&window, "1 y Yes");
    window.send("a proxy, y\r");
    window.wait_text("That looks like text");
    // The message goes by itself.
    read_the_prompt(&window, "1 y Yes");
    window.send("9xyy\r");
    window.wait_text("no such choice");

    // The program ends under someone who goes on typing.
    window.send("\x1b[B\r");
    wait_until("the program", || !window.mode().contains(TermMode::ALT_SCREEN));
    window.send("done\r");
    window.wait_text("Its program has ended");
    window.send("xyy\r");
    read_the_prompt(&window, "1 y Yes");
    api.assert_only_keys("");
    assert_eq!(home.listing().terminals.len(), 2);
}

#[test]
fn a_preview_leaves_a_result_unseen_and_the_mouse_selects_and_answers() {
    let home = home();
    let (api, web) = (puppet(&home, "api"), puppet(&home, "web"));
    web.draw("All \x1b[32mtests\x1b[m pass.");
    web.end_turn();
    let window = top(&home);
    window.wait_text("All tests pass.");
    assert_eq!(web.terminal.listed().agent.unwrap().state, State::Done);

    window.send("j");
    api.ask(&format!("echo {} the-end", "long ".repeat(15)));
    let click = |text: &str| {
        let row = window.screen().lines().position(|row| row.contains(text)).unwrap() + 1;
        window.send(format!("\x1b[<0;7;{row}M\x1b[<0;7;{row}m"));
    };
    read_the_prompt(&window, "the-end");
    click("  web  ");
    wait_selected(&window, "web");
    click("api  ");
    read_the_prompt(&window, "the-end");
    click("1 y Yes");
    api.wait_keys("1");
}

#[test]
fn it_starts_in_a_worktree_messages_renames_filters_merges_and_kills() {
    let project = Project::new();
    let home = &project.home;
    home.write("project/.st.toml", "[worktree]\nsetup = 'echo ready >made'");
    let window = top(home);
    window.wait_text("No terminals. c starts one.");
    window.send("w\x1b[Z\x1b[Z\x15sh\t\t\ttask\r");
    window.wait_text("echo ready >made");
    window.send("y");
    window.wait_text("Started");
    wait_selected(&window, "task");

    window.send("mecho hello-$((6 * 7)) | tee new.txt\r");
    window.wait_text("hello-42");
    window.wait_text("Sent.");
    home.terminal_with(&["--name", "other"], &["cat"]);
    window.send("rother\r");
    window.wait_text("already called other");
    window.send("\x15work\r");
    window.wait_text("Renamed.");
    window.send("/WOR\r");
    window.wait_screen("one row", |it| it.contains("> work") && !it.contains("other"));

    window.send("M");
    window.wait_text("Merge task into main?");
    window.wait_text("+hello-42");
    window.send("s");
    window.wait_text("Merged into main");
    assert_eq!(project.sh("cat new.txt made"), "hello-42\nready");
    window.send("x");
    window.wait_text("End work");
    window.send("y");
    window.wait_text("Nothing matches");
    assert_eq!(home.listing().terminals.len(), 1);
}

#[test]
fn it_fits_any_window_needs_no_colour_and_leaves_the_terminal_as_it_was() {
    let home = home();
    let api = puppet(&home, "api");
    api.ask("printf '\x1b]2;owned\x07'");
    home.set_env("NO_COLOR", "1");
    home.set_env("PS1", "outer> ");
    let window = home.pty(&["bash", "--norc"]);
    window.wait_text("outer>");
    let state = |window: &Pty| {
        let settings = rustix::termios::tcgetattr(window.master()).unwrap();
        (window.mode(), settings.local_modes, settings.output_modes, settings.input_modes)
    };
    let before = state(&window);
    let signal = |signal| {
        let pid = st_os::process::children(window.pid())[0];
        st_os::process::signal(st_os::process::inspect(pid).unwrap().id, signal);
    };
    let ways: [(&str, &dyn Fn()); 5] = [
        ("st top", &|| {
            read_the_prompt(&window, "2;owned");
            assert!(window.signals().iter().all(|(_, signal)| signal != "2;owned"));
            window.send("q");
        }),
        ("st top", &|| signal(Signal::TERM)),
        ("st top", &|| window.send("\x1a")),
        ("fg", &|| {
            window.send("\r");
            window.wait_text("Tab to amend");
            window.send("\x1c");
            wait_selected(&window, "api");
            signal(Signal::INT);
        }),
        ("st top", &|| {
            for (columns, rows) in [(2, 1), (9, 3), (30, 8), (200, 50), (80, 24)] {
                window.resize(columns, rows);
                window.send("?jxm\x03c\x03\t\t\t\t");
            }
            window.send("?");
            window.wait_screen("all the help", |it| {
                it.contains("k j") && it.contains("the terminals go on")
            });
            let is_plain = |cell: &alacritty_terminal::term::cell::Cell| {
                (cell.fg, cell.bg)
                    == (Color::Named(NamedColor::Foreground), Color::Named(NamedColor::Background))
            };
            assert!(
                window.with_term(|term| term.grid().display_iter().all(|it| is_plain(it.cell)))
            );
            window.send(" \x03");
        }),
    ];
    for (command, leave) in ways {
        window.send(format!("{command}\r"));
        wait_selected(&window, "api");
        leave();
        window.wait_screen("the shell", |it| it.trim_end().ends_with("outer>"));
        wait_until("the window to be as it was", || state(&window) == before);
    }
}

/// Otherwise `fg` could detach, and `kill %1` do nothing, whenever a helper thread woke first.
#[test]
fn only_its_main_thread_takes_signals_and_a_daemon_that_it_starts_takes_all() {
    let blocked = |status: std::path::PathBuf| {
        let text = std::fs::read_to_string(status).ok()?;
        u64::from_str_radix(text.split("SigBlk:\t").nth(1)?.lines().next()?, 16).ok()
    };
    let home = home();
    let window = top(&home);
    window.wait_text("No terminals");
    let (pid, term_and_cont) = (window.pid(), 1 << 14 | 1 << 17);
    wait_until("its helpers to block them", || {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let masks = Vec::from_iter(threads.filter_map(|it| blocked(it.path().join("status"))));
        let takers = masks.iter().filter(|mask| *mask & term_and_cont != term_and_cont);
        masks.len() > 1 && takers.count() == 1
    });
    let daemon = st_daemon::instance::running_process(&home.dirs()).unwrap();
    wait_until("the daemon to block none", || {
        blocked(format!("/proc/{}/status", daemon.pid).into()) == Some(0)
    });
}
