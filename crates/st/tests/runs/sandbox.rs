//! What the sandbox can reach.

use std::fs;
use std::net::TcpListener;

use st_testkit::wait_until;

use crate::harness::{Run, Site};
use crate::stop::{all_gone, leave_strays};

#[test]
fn the_agent_has_a_toolchain_and_its_mounts_and_nothing_else() {
    let site = Site::new();
    site.home.set_env("OWNERS_SECRET", "hunter2");
    let secret = site.home.write(".ssh/id", "hunter2");
    let data = site.home.write("data/file", "mounted\n");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mount = format!("{}:/data", data.parent().unwrap().display());
    let (run, window) = site.start(&["--mount", &mount, "--env", "GREETING=hello there"]);

    let forbidden = [
        format!("cat {}", secret.display()),
        format!("cat {}", run.dir().plan_file().display()),
        "printenv OWNERS_SECRET".into(),
        "touch /usr/x".into(),
        "touch /x".into(),
        "touch /data/x".into(),
        "touch /opt/st/etc/settings.json".into(),
        "touch /opt/st/vault.git/x".into(),
        "rm /run/st/gate.sock".into(),
        "cat /etc/shadow".into(),
        "cat /proc/1/environ".into(),
        "unshare --user true".into(),
        format!("kill -0 {}", std::process::id()),
        format!("echo >/dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port()),
    ];
    let tries = forbidden.map(|line| format!("({line}) >/dev/null 2>&1 && echo 'could: {line}'"));
    let script =
        format!("{}; cat /data/file; echo $GREETING; git log --format=%s", tries.join("; "));
    assert_eq!(site.shell(&window, &script), "mounted\nhello there\nREADME");
    assert_eq!(fs::read_dir(data.parent().unwrap()).unwrap().count(), 1);

    window.resize(77, 22);
    window.wait_screen("Claude Code to redraw at the new width", |screen| {
        screen.lines().any(|line| line.trim_end() == "─".repeat(77))
    });
}

#[test]
fn the_proxy_is_the_only_way_to_an_allowed_host_and_refuses_the_rest() {
    let site = Site::new();
    let (run, window) = site.start(&["--allow-host", "packages.invalid"]);
    let ask = "exec 3<>/dev/tcp/127.0.0.1/${https_proxy##*:}
        printf 'CONNECT other.invalid:443 HTTP/1.1\\r\\nHost: other.invalid:443\\r\\n\\r\\n' >&3; head -1 <&3";
    assert!(site.shell(&window, ask).starts_with("HTTP/1.1 403"));
    assert!(fs::read_to_string(run.dir().proxy_log()).unwrap().contains("other.invalid"));
}

#[test]
fn an_unprivileged_user_can_do_all_of_it() {
    let site = Site::with_nothing_cached();
    site.leave_root();
    let st = |args: &[&str]| site.st_as_user(args);

    let url = site.provider.url();
    let ran = st(&["run", "claude", "--yes", "-d", "--upstream", &url, "--processes", "300"]);
    assert!(!ran.stderr.contains("process limit"), "{}", ran.stderr);
    let run = Run { site: &site, id: ran.ok().trim().into() };
    let window = site.window_as_user(&format!("attach {}", run.id));
    window.wait_text("❯");
    assert_eq!(
        site.shell(&window, "ulimit -Hu; echo mine >file; mkdir -p ~/a/b; chmod 0 ~/a"),
        "300"
    );
    wait_until("its state", || {
        st(&["ls", "--json"]).json()["terminals"][0]["agent"]["state"] == "done"
    });

    let processes = leave_strays(&run, &window);
    let receipt = st(&["run", "stop", &run.id, "--json"]).json();
    assert!(receipt["killed"].as_u64().unwrap() >= 4 && all_gone(&processes));
    assert!(st(&["run", "diff", &run.id]).ok().contains("+mine"));
    st(&["run", "apply", &run.id]).ok();
    st(&["run", "rm", &run.id]).ok();
}
