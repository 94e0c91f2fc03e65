//! A contained run on a repository of 30,000 files, from its start to its removal.

use st_testkit::agents::FAKE_KEY;
use st_testkit::{Agent, Provider, Ran, Reply};

use crate::diff::large_project;
use crate::measure::{median, time};
use crate::report::{Report, Target};
use crate::runs::to_prompt;

const WORK: &str = "for n in 1 2 3 4 5 6 7 8 9; do echo more >>d$n/f$n; echo $n >d$n/new; done
    git add d1 d2 && git commit -qm Work";
/// A third of what release 0.1.0 took, in seconds.
const TO_START: f64 = 3.7;
const TO_END: f64 = 13.7;

pub fn run(report: &mut Report) {
    let files = report.scaled(30_000);
    let (home, provider) = (large_project(files), Provider::start());
    home.set_env("ANTHROPIC_API_KEY", FAKE_KEY);
    provider.on("work", [Reply::shell(WORK), Reply::text("Finished.")]);
    let (claude, url) = (Agent::CLAUDE.program.path(), provider.url());
    let flags = ["--claude", claude.to_str().unwrap(), "--upstream", &url];
    let probed = home.st(&[&["run", "plan"], &flags[..]].concat()).ok();
    for command in ["probe", "rm"] {
        home.st(&["run", command, probed.trim()]).ok();
    }
    let seconds = |command: &[&str]| {
        time(|| drop(Ran::from(home.command(command[0]).args(&command[1..]), b"").ok())) / 1e3
    };
    let (mut start, mut clone) = (Vec::new(), Vec::new());
    let mut ends = ["stop", "apply", "rm"].map(|step| (step, Vec::new()));
    for _ in 0..report.scaled(5) {
        start.push(
            to_prompt(&home, &[&["st", "run", "claude", "--yes"], &flags[..]].concat()) / 1e3,
        );
        let runs = home.st(&["run", "ls", "--json"]).json();
        let id = runs["runs"][0]["id"].as_str().unwrap();
        let window = home.pty(&["st", "attach", id]);
        window.wait_text(Agent::CLAUDE.ready);
        window.submit("work");
        window.wait_text("Finished.");
        ends.iter_mut().for_each(|(step, times)| times.push(seconds(&["st", "run", step, id])));
        seconds(&["git", "cat-file", "-e", &format!("st/{id}/root:d9/new")]);
        clone.push(seconds(&["git", "clone", "--quiet", "--no-hardlinks", ".", "../clone"]));
        seconds(&["rm", "-rf", "../clone"]);
    }
    let what = format!("`st run claude` to the prompt, {files} files");
    report.figure(&what, median(&start), "s", Target::AtMost(TO_START));
    report.ratio("The same", median(&start), ("`git clone`", median(&clone)), "s", Target::None);
    for (step, times) in &ends {
        report.figure(&format!("`st run {step}`"), median(times), "s", Target::None);
    }
    let total = ends.iter().map(|(_, times)| median(times)).sum();
    report.figure("Those three together", total, "s", Target::AtMost(TO_END));
}
