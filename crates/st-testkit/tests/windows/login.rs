//! The login task. An account has only one, so this runs only in an account that is thrown away.

use std::path::Path;

use st_testkit::{Home, Ran};

#[test]
fn the_task_scheduler_takes_the_task_and_gives_it_up() {
    assert!(std::env::var_os("ST_TEST_SPARE_ACCOUNT").is_some(), "it would replace your own task");
    let home = Home::new();
    assert!(home.st(&["agent", "install"]).fails(1).contains("this window's ST_HOME"));

    let st = |command| {
        let mut st = home.command(home.bin().join("st.exe"));
        st.env_remove("ST_HOME").env("LOCALAPPDATA", home.path());
        Ran::from(st.args(["agent", command]), b"").ok()
    };
    // The daemon is then one that the home ends.
    home.st(&["agent", "start"]).ok();
    st("install");
    let task = st_os::user::system_program("Tasks").join(format!("st-agent-{}", st_os::user::id()));
    let text = |path: &Path| {
        let letters = std::fs::read(path).unwrap().into_iter().filter(|byte| *byte != 0);
        String::from_iter(letters.map(char::from))
    };
    // Wine's scheduler keeps a task's settings, but not its action.
    assert!(text(&task).contains("<ExecutionTimeLimit>PT0S<"));
    let given = text(&home.path().join(r"st\login-task.xml"));
    assert!(given.contains(r"Smith\bin\st.exe") && given.contains("agent start"), "{given}");
    st("uninstall");
    assert!(!task.exists());
}
