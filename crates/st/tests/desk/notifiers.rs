//! `st notify`, with ntfy's own server, a webhook on loopback and a command.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::mpsc;

use serde_json::{Value, json};
use st_testkit::programs::NTFY;
use st_testkit::wait::deadline;
use st_testkit::{Home, Ran, free_address, wait_for, wait_until};

use crate::project::Project;
use crate::{home, puppet};

fn finding(home: &Home, id: &str) -> Value {
    let report: Value = serde_json::from_str(&home.st(&["doctor", "--json"]).stdout).unwrap();
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == format!("notify:{id}")).unwrap().clone()
}

#[test]
fn ntfys_own_server_takes_the_requests_and_learns_nothing_unless_asked() {
    let (home, address) = (home(), free_address());
    // Polling would use up the 60 requests that ntfy allows in a burst.
    let settings = format!(
        "listen-http: {address}\nauth-file: users.db\nauth-default-access: read-only\nauth-bcrypt-cost: 4\nweb-root: disable\n\
         visitor-request-limit-burst: 100000\n"
    );
    home.write("project/server.yml", settings);
    let ntfy = |arguments: &[&str]| {
        let mut command = home.command(NTFY.path());
        command
            .args(arguments)
            .env("NTFY_CONFIG_FILE", "server.yml")
            .env("NTFY_PASSWORD", "p@ss:+");
        command
    };
    let mut server = ntfy(&["serve"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("ntfy to listen", || TcpStream::connect(&address).is_ok());
    Ran::from(&mut ntfy(&["user", "add", "--role=admin", "owner"]), b"").ok();
    let messages = |topic: &str| {
        wait_for("a message", || {
            let mut stream = TcpStream::connect(&address).unwrap();
            write!(stream, "GET /{topic}/json?poll=1 HTTP/1.0\r\n\r\n").unwrap();
            let answer = std::io::read_to_string(stream).unwrap();
            let last = answer
                .lines()
                .rfind(|line| line.contains(r#""event":"message""#))
                .map(serde_json::from_str::<Value>);
            last.map(|it| it.unwrap())
                .map(|it| json!([it["title"], it["message"], it["priority"]]))
                .ok_or(answer)
        })
    };

    home.set_env("ST_MACHINE_NAME", "desk");
    let add =
        |url: String, flags: &[&str]| home.st(&[&["notify", "add", "ntfy", &url], flags].concat());
    let user = format!("http://owner:p%40ss%3A+@{address}");
    add(format!("{user}/plain"), &[]).ok();
    let told = add(format!("{user}/detailed-topic"), &["--detail"]).stderr;
    assert!(told.contains(&format!("whoever runs {address}, anyone who may subscribe")), "{told}");
    let stranger = add(format!("http://{address}/closed"), &[]).ok();
    assert!(add(format!("http://{address}/"), &[]).fails(1).contains("must end in a topic"));
    let listed = home.st(&["notify"]).ok();
    assert!(!listed.contains("p%40ss") && !listed.contains("detailed-topic"), "{listed}");

    puppet(&home, "отчёт").ask("rm -r ✓\nX-Email: someone");
    assert_eq!(messages("plain"), json!(["st", "An agent needs you.", 3]));
    assert_eq!(
        messages("detailed-topic"),
        json!(["отчёт is waiting · desk", "Bash: rm -r ✓⏎X-Email: someone", 4])
    );
    wait_until("the refusal", || home.st(&["notify"]).ok().contains("403 Forbidden"));
    assert_eq!(finding(&home, stranger.trim())["status"], "problem");
    home.st(&["notify", "test"]).fails(1);
    home.st(&["notify", "rm", stranger.trim()]).ok();
    home.st(&["notify", "test"]).ok();
    assert_eq!(messages("plain")[1], "Notifications from st work.");
    server.kill().and_then(|()| server.wait()).unwrap();
}

/// Answers with these statuses and then with 200, and gives each document that it is posted.
fn webhook(statuses: &'static [u16]) -> (String, mpsc::Receiver<Value>) {
    let (listener, (sender, posted)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/hook?key=secret", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (mut stream, status) in
            listener.incoming().flatten().zip(statuses.iter().chain(std::iter::repeat(&200)))
        {
            let (mut reader, mut head) = (BufReader::new(&stream), String::new());
            while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
            assert!(
                head.starts_with("POST /hook?key=secret ") && head.contains("application/json")
            );
            let length =
                head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let _ =
                sender.send(serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap());
            write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    (url, posted)
}

#[test]
fn a_webhook_is_tried_again_and_a_command_gets_each_event_once_on_its_input() {
    let (home, (url, posted)) = (home(), webhook(&[503]));
    let id = home.st(&["notify", "add", "webhook", &url]).ok();
    home.st(&["notify", "add", "command", "sh", "-c", "cat >>events", "--detail"]).ok();
    let failing =
        home.st(&["notify", "add", "command", "--", "sh", "-c", "echo no luck >&2; exit 3"]).ok();
    let api = puppet(&home, "api");
    api.ask("touch $(secret)");
    for _ in 0..2 {
        let mut document = posted.recv_timeout(deadline()).unwrap();
        document["time"].take();
        let expected = json!({"version": 1, "event": "attention", "time": null, "title": "st",
            "text": "An agent needs you.", "state": null, "machine": null, "terminal": null, "name": null});
        assert_eq!(document, expected);
    }
    wait_until("the failure to be over", || finding(&home, id.trim())["status"] == "ok");
    assert!(finding(&home, failing.trim())["reason"].as_str().unwrap().contains("no luck"));

    home.st(&["agent", "stop"]).ok();
    api.finish("touch $(secret)");
    api.end_turn();
    let events = wait_for("two events", || {
        Some(home.read("events")).filter(|it| it.contains("is done")).ok_or_else(String::new)
    });
    let said = |line| {
        serde_json::from_str(line).map(|it: Value| json!([it["state"], it["name"]])).unwrap()
    };
    assert_eq!(
        Vec::from_iter(events.lines().map(said)),
        [json!(["waiting", "api"]), json!(["done", "api"])]
    );
}

#[test]
fn a_project_cannot_add_a_notifier_and_pairing_offers_one() {
    let project = Project::new();
    let home = &project.home;
    home.write("project/.st.toml", "[[notify]]\ncommand = ['true']\n");
    home.st(&["new", "-d", "--worktree", "cat"]);
    assert_eq!(home.st(&["notify", "ls", "--json"]).json(), json!({"notifiers": []}));

    assert!(home.st(&["pair"]).fails(1).contains("st notify add ntfy"));
    let window = home.pty(&["st", "pair"]);
    window.wait_text("Choose 1-6");
    window.send(format!("6\rhttp://{}\r", free_address()));
    window.wait_text("subscribe to this topic");
    assert_eq!(window.wait_exit(), 0);
    let added = &home.st(&["notify", "--json"]).json()["notifiers"][0];
    assert_eq!(json!([added["kind"], added["detail"]]), json!(["ntfy", false]));
}
