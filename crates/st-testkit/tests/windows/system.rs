//! Pipes, locks and processes, through st-os.

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use st_os::files::{self, Lock};
use st_os::{poll, process, socket};

#[test]
fn a_pipe_carries_more_than_it_holds_and_all_of_it_outlives_its_writer() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.sock");
    let listener = socket::listen(&path).unwrap();
    assert_eq!(socket::listen(&path).unwrap_err().kind(), ErrorKind::AddrInUse);
    let mut client = socket::connect(&path).unwrap();
    let mut server = listener.accept().unwrap();
    assert_eq!(socket::same_user_peer(&server).unwrap(), std::process::id());
    assert!(!poll::readable(&server, Duration::ZERO));

    let sent = Vec::from_iter((0..3_000_000_u32).map(|number| (number % 251) as u8));
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| client.write_all(&sent).map(|()| drop(client)).unwrap());
        server.read_to_end(&mut received).unwrap();
    });
    assert!(received == sent);
    assert_eq!(server.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);

    drop((server, listener));
    st_testkit::wait_until("the name to be free", || {
        socket::connect(&path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    });
}

#[test]
fn clients_that_came_and_went_before_any_was_accepted_are_all_heard() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.sock");
    let listener = socket::listen(&path).unwrap();
    (0..100).for_each(|number| socket::connect(&path).unwrap().write_all(&[number]).unwrap());
    let mut heard = Vec::new();
    for _ in 0..100 {
        assert_eq!(listener.accept().unwrap().read_to_end(&mut heard).unwrap(), 1);
    }
    heard.sort_unstable();
    assert_eq!(heard, Vec::from_iter(0..100));
}

#[test]
fn a_locked_file_can_be_read_but_not_locked() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.lock");
    let lock = Lock::wait(&path).unwrap();
    files::write_all_at(lock.file(), b"mine", 0).unwrap();
    assert_eq!(files::read_bounded(&path, 10).unwrap(), b"mine");
    assert!(Lock::try_take(&path).unwrap().is_none());
    drop(lock);
    assert!(Lock::try_take(&path).unwrap().is_some());
}

#[test]
fn a_process_is_known_by_its_pid_and_its_time_and_shows_what_it_was_given() {
    let home = st_testkit::Home::new();
    let mut command = home.command(std::env::current_exe().unwrap());
    command.args(["puppet::linger", "--exact", "--ignored", r#"a "b" é\"#]).env("WORD", "é");
    command.current_dir(home.project().as_os_str().to_ascii_uppercase());
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    let chain = process::ancestry(child.id());
    assert_eq!(chain[1].id.pid, std::process::id());
    let id = chain[0].id;
    st_testkit::wait_until("its directory", || process::cwd(id.pid) == Some(home.project()));
    assert_eq!(process::argv(id.pid)[4], r#"a "b" é\"#);
    let variables = process::environment(id).unwrap();
    assert_eq!(variables[std::ffi::OsStr::new("WORD")], "é");
    assert!(variables.contains_key(std::ffi::OsStr::new("PATH")));
    assert!(!process::is_alive(st_core::ids::ProcessId { start: id.start + 1, ..id }));
    process::kill_group(&child).unwrap();
    child.wait().unwrap();
    assert!(!process::is_alive(id));
}

#[test]
fn a_variable_is_one_variable_in_any_case() {
    let mut environment = st_term::environment::Environment::default();
    environment.set("SYSTEMROOT", Some("first"));
    environment.set("systemroot", Some("second"));
    assert_eq!(environment.get("SystemRoot"), Some("second".as_ref()));
    environment.remove("SystemRoot");
    assert!(environment.variables.is_empty());
}
