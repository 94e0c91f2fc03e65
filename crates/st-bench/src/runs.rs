//! How much later a contained Claude Code reaches its prompt than a bare one.

use std::time::{Duration, Instant};

use st_testkit::agents::FAKE_KEY;
use st_testkit::{Agent, Home, Provider, Ran, wait};

use crate::measure::{median, time};
use crate::report::{Report, Target};

pub fn run(report: &mut Report) {
    let (home, provider) = (Home::new(), Provider::start());
    home.add_agent(Agent::CLAUDE, &provider);
    home.set_env("ANTHROPIC_API_KEY", FAKE_KEY);
    for number in 0..200 {
        home.write(format!("project/src/{number}.txt"), format!("line {number}\n").repeat(400));
    }
    let commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a";
    Ran::from(home.command("sh").args(["-c", commit]), b"").ok();
    let (claude, url) = (Agent::CLAUDE.program.path(), provider.url());
    let flags = ["--claude", claude.to_str().unwrap(), "--upstream", &url];
    let plan = || home.st(&[&["run", "plan"], &flags[..]].concat()).ok().trim().to_owned();

    let first = plan();
    let probe = time(|| drop(home.st(&["run", "probe", &first]).ok()));
    to_prompt(&home, &["claude"]);
    let (mut bare, mut start, mut whole, mut stop) = (vec![], vec![], vec![], vec![]);
    for _ in 0..report.scaled(15) {
        bare.push(to_prompt(&home, &["claude"]));
        let id = plan();
        start.push(to_prompt(&home, &["st", "run", "start", &id]));
        stop.push(time(|| drop(home.st(&["run", "stop", &id]).ok())));
        whole.push(to_prompt(&home, &[&["st", "run", "claude", "--yes"], &flags[..]].concat()));
        for run in home.st(&["run", "ls", "--json"]).json()["runs"].as_array().unwrap() {
            home.st(&["run", "rm", "--force", run["id"].as_str().unwrap()]).ok();
        }
    }
    let beside = ("bare Claude Code", median(&bare));
    for (what, samples, most) in [
        ("`st run start` to the prompt", start, 1.3),
        (
            "`st run claude` to the prompt: check, plan, three clones of 200 files, start",
            whole,
            1.6,
        ),
    ] {
        report.ratio(what, median(&samples), beside, "ms", Target::AtMost(most));
    }
    report.figure("`st run stop`, with its receipt", median(&stop), "ms", Target::None);
    report.figure("`st run probe`", probe, "ms", Target::None);
}

pub fn to_prompt(home: &Home, command: &[&str]) -> f64 {
    let began = Instant::now();
    let window = home.pty(command);
    // The test kit's own wait backs off, which would round the time up.
    while !window.screen().contains(Agent::CLAUDE.ready) {
        assert!(began.elapsed() < wait::deadline(), "no prompt:\n{}", window.screen());
        std::thread::sleep(Duration::from_millis(4));
    }
    began.elapsed().as_secs_f64() * 1e3
}
