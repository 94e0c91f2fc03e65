//! `st top`, `st status`, and a key to another machine.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use st_testkit::Home;
use st_testkit::home::st_binary;

use crate::measure::{context_switches, median, time};
use crate::peers::{PROMPT, Peer};
use crate::report::{Report, Target};
use crate::window::Window;

const ROUND_TRIP: Duration = Duration::from_millis(50);
const PAUSE: Duration = Duration::from_millis(100);
/// The state of a terminal that has no agent.
const LISTED: &str = "running";

pub fn run(report: &mut Report) {
    crowd(report);
    switch(report);
    echo(report);
}

fn st(home: &Home, arguments: &[&str]) -> Window {
    let mut command = home.command(st_binary());
    command.args(arguments);
    Window::open(command)
}

fn crowd(report: &mut Report) {
    let (home, count) = (Home::new(), report.scaled(200));
    let terminals: Vec<_> = (0..count).map(|_| home.terminal(&["cat"])).collect();
    assert_eq!(home.listing().terminals.len(), count);
    let first_frame = |_| {
        std::thread::sleep(PAUSE);
        let mut window = None;
        time(|| window.insert(st(&home, &["top"])).until(LISTED))
    };
    let frames: Vec<_> = (0..report.scaled(50)).map(first_frame).collect();
    let what = format!("`st top` with {count} terminals, to its first list");
    report.figure(&what, median(&frames), "ms", Target::AtMost(50.0));

    let mut window = st(&home, &["top"]);
    window.until(LISTED);
    let (mut listed, mut previewed, mut holder) = (Vec::new(), Vec::new(), terminals[0].holder());
    for round in 0..report.scaled(100) {
        // Every cell differs from the last round's, so the whole text is written.
        let [name, text] =
            [b'a', b'A'].map(|first| char::from(first + round as u8 % 26).to_string().repeat(12));
        let typing = st_term::protocol::Typing { text: format!("{text}\n"), ..Default::default() };
        for (request, shown, times) in [
            (st_term::protocol::Request::Rename { name: name.clone() }, &name, &mut listed),
            (st_term::protocol::Request::Type(typing), &text, &mut previewed),
        ] {
            window.idle(PAUSE);
            times.push(time(|| {
                holder.ask(&request).unwrap();
                window.until(shown);
            }));
        }
    }
    report.figure("A change, to its list", median(&listed), "ms", Target::AtMost(50.0));
    report.figure("Output, to its preview", median(&previewed), "ms", Target::AtMost(50.0));
    window.idle(Duration::from_secs(1));
    let (before, seconds) = (context_switches(window.pid()), report.scaled(10) as u64);
    window.idle(Duration::from_secs(seconds));
    let woken = context_switches(window.pid()) - before;
    report.figure(&format!("Idle for {seconds} s"), woken, "wake-ups", Target::AtMost(0.0));
    drop(window);

    let run_once = |program: &std::path::Path| {
        let mut command = home.command(program);
        command.arg("status").stdout(Stdio::null());
        std::thread::sleep(Duration::from_millis(1));
        time(|| assert!(command.status().unwrap().success())) * 1e3
    };
    let pair = |_| (run_once(&st_binary()), run_once("/bin/true".as_ref()));
    let (statuses, nothings): (Vec<_>, Vec<_>) = (0..report.scaled(1000)).map(pair).unzip();
    let (what, beside) = (format!("`st status` with {count}"), ("/bin/true", median(&nothings)));
    report.ratio(&what, median(&statuses), beside, "µs", Target::AtMost(3.0));
}

/// From the detach key until the other terminal is drawn, with each key sent as soon as it can be.
fn switch(report: &mut Report) {
    let what = "Coming back and attaching to another";
    let Some(tmux) = Peer::Tmux.program() else { return report.skipped(what, "there is no tmux") };
    let home = Home::new();
    home.set_env("TMUX_TMPDIR", home.root().join("tmp"));
    home.write(".tmux.conf", "set -g status off\nbind -n 'C-\\' detach\n");
    let names = ["ONE", "TWO"];
    for name in names {
        // A preview has no title, so that tells an attached window from it.
        let script = format!("printf '\\033]2;title-{name}\\007screen-{name}'; exec cat");
        home.terminal(&["sh", "-c", &script]).wait_text(name);
        let mut session = home.command(&tmux);
        assert!(session.args(["new", "-d", "-s", name, &script]).status().unwrap().success());
    }
    let mut own = st(&home, &["top"]);
    own.until(LISTED);
    own.send(b"\r");
    own.until("title-ONE");
    let mut shell = home.command("sh");
    shell.env("PS1", PROMPT);
    let mut other = Window::open(shell);
    other.send(b"tmux attach -t ONE\r");
    other.until("screen-ONE");
    let (mut owns, mut others) = (Vec::new(), Vec::new());
    for round in 1..=report.scaled(100) {
        let (name, keys) = (names[round % 2], [b"k\r", b"j\r"][round % 2]);
        own.idle(PAUSE);
        owns.push(time(|| {
            own.send(b"\x1c");
            own.until(LISTED);
            own.send(keys);
            own.until(&format!("title-{name}"));
        }));
        other.idle(PAUSE);
        others.push(time(|| {
            other.send(b"\x1c");
            other.until(PROMPT);
            other.send(format!("tmux attach -t {name}\r").as_bytes());
            other.until(&format!("screen-{name}"));
        }));
    }
    report.ratio(what, median(&owns), ("tmux", median(&others)), "ms", Target::AtMost(1.0));
}

fn echo(report: &mut Report) {
    let (here, there) = (Home::new(), Home::new());
    let script = "stty raw -echo; echo ready; exec cat";
    there.terminal_with(&["--name", "cat"], &["sh", "-c", script]).wait_text("ready");
    let listen = st_testkit::free_address();
    let url = format!("http://{}", slow_link(listen.clone()));
    let link = there.st(&["pair", "--json", "--listen", &listen, "--url", &url]).ok();
    here.st(&["machines", "add", "--name", "far", &link]).ok();
    let mut window = st(&here, &["attach", "far:cat"]);
    window.until("ready");
    let press = |round: usize| {
        let key = char::from(b'a' + (round % 26) as u8).to_string();
        window.idle(PAUSE);
        time(|| {
            window.send(key.as_bytes());
            window.until(&key);
        })
    };
    let echoes: Vec<_> = (0..report.scaled(200)).map(press).collect();
    let beside = ("round trip", ROUND_TRIP.as_secs_f64() * 1e3);
    report.ratio(
        "Key echo from another machine",
        median(&echoes),
        beside,
        "ms",
        Target::AtMost(1.5),
    );
}

/// An address that leads to `target`, with half of the round trip added each way.
fn slow_link(target: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(&target) else { continue };
            delay(near.try_clone().unwrap(), far.try_clone().unwrap());
            delay(far, near);
        }
    });
    address
}

fn delay(mut from: TcpStream, mut to: TcpStream) {
    let (sender, on_the_way) = mpsc::channel();
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].to_vec()));
        }
    });
    std::thread::spawn(move || {
        for (due, bytes) in on_the_way {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        let _ = to.shutdown(std::net::Shutdown::Both);
    });
}
