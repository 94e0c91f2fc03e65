//! The same run on real Podman, in an image made from this machine's own programs.

use st_core::listing::State;
use st_run::status::Launch;
use st_run::status::Phase;
use st_testkit::wait_until;

use crate::harness::Site;
use crate::stop::{all_gone, kill, leave_strays};

/// What Claude Code's shell and st's own scripts call.
const PROGRAMS: &str =
    "bash cat chmod cmp cp env find git grep head ls mkdir mktemp mv rm sed setsid sh sleep touch";
/// Settings under which Podman runs on hosts with no systemd, overlay mounts or unified cgroups.
const SETTINGS: &str = r#"
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
"#;

/// Returns the image's name with its digest.
fn import_image(site: &Site, name: &str, extra: &str) -> String {
    let script = format!(
        r#"mkdir -p ~/{name}/usr/bin ~/{name}/etc; cd ~/{name}; ln -s usr/bin bin
        for program in {PROGRAMS}; do cp /usr/bin/$program usr/bin; done
        ln -s git usr/bin/git-upload-pack
        ldd usr/bin/* "$(readlink -f "$(command -v claude)")" | grep -o '/[^ :]*\.so[^ :]*' | sort -u | xargs cp -L --parents -t .
        {extra}
        tar -c . | podman import --quiet - localhost/{name} >/dev/null
        podman images --format '{{{{.Repository}}}}@{{{{.Digest}}}}' localhost/{name}"#
    );
    site.sh(&script)
}

fn site_with_podman() -> Site {
    st_testkit::needs::root("give Podman cgroups");
    st_testkit::needs::programs(&["podman", "runc"]);
    let site = Site::with_nothing_cached();
    let root = site.home.root().join("podman").display().to_string();
    let storage = format!(
        "[storage]\ndriver = \"vfs\"\ngraphroot = \"{root}/images\"\nrunroot = \"{root}/run\"\n"
    );
    let settings = format!("{SETTINGS}tmp_dir = \"{root}/tmp\"\n");
    site.home.set_env("CONTAINERS_STORAGE_CONF", site.home.write("storage.conf", storage));
    site.home.set_env("CONTAINERS_CONF", site.home.write("containers.conf", settings));
    site
}

#[test]
fn a_run_on_podman_works_is_limited_and_is_stopped_by_its_containers_id() {
    let site = site_with_podman();
    let image = import_image(&site, "plain", "");
    let flags = ["--runtime", "podman", "--image", &image, "--memory", "2G"];
    let (run, window) = site.start(&flags);
    let launch = Launch::of(&run.dir()).unwrap().unwrap();
    assert!(launch.enforced.memory && launch.enforced.processes);
    assert_eq!(site.sh("podman ps --quiet --no-trunc"), launch.sandbox.container.unwrap().id);

    assert_eq!(site.shell(&window, "echo boxed >file; ls /usr"), "bin");
    run.wait_agent("its hooks", |agent| agent.hooked && agent.state == State::Done);
    window.resize(77, 22);
    window.wait_screen("a redraw", |screen| {
        screen.lines().any(|line| line.trim_end() == "─".repeat(77))
    });
    let processes = leave_strays(&run, &window);
    assert_eq!(run.st("stop", &["--json"]).json()["status"], "stopped");
    assert!(all_gone(&processes));
    assert!(run.st("diff", &[]).ok().contains("+boxed"));
    assert_eq!(site.sh("podman ps --all --quiet"), "");

    // Podman keeps a container running when its client dies, but the sandbox's first process does not.
    let (run, window) = site.start(&flags);
    let processes = leave_strays(&run, &window);
    kill(Launch::of(&run.dir()).unwrap().unwrap().controller);
    wait_until("every process to end", || all_gone(&processes));
    run.st("stop", &[]).ok();
    assert_eq!(Phase::of(&run.dir()), Phase::Stopped);
    wait_until("Podman to clean up", || site.sh("podman ps --all --quiet").is_empty());
}

#[test]
fn an_image_with_managed_settings_fails_the_probe_and_an_absent_one_is_not_pulled() {
    let site = site_with_podman();
    let managed = "mkdir etc/claude-code; echo '{}' >etc/claude-code/managed-settings.json";
    let image = import_image(&site, "managed", managed);
    // Docker's command line, which Podman takes too.
    site.home.script("docker", r#"exec podman "$@""#);
    let probe = |runtime, image| {
        site.plan(&["--runtime", runtime, "--image", image]).st("probe", &[]).fails(1)
    };
    assert!(probe("docker", &image).ends_with("could not show managed-settings\n"));
    let absent = format!("localhost/absent@sha256:{}", "0".repeat(64));
    assert!(probe("podman", &absent).contains("image not known"));
}
