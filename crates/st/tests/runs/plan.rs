//! `st run plan`, and what `start` does about a plan that no longer holds.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use serde_json::Value;
use st_core::digest::sha256;
use st_run::status::Phase;
use st_testkit::agents::FAKE_KEY;
use st_testkit::{Ran, files};

use crate::harness::{Run, Site};

/// A small ELF that stands for Claude Code where nothing is to run.
fn small_binary(site: &Site) -> PathBuf {
    let path = site.home.path().join("claude");
    fs::copy("/bin/true", &path).unwrap();
    path
}

fn plan_json(site: &Site, flags: &[&str]) -> Value {
    site.try_plan(&[&["--json"], flags].concat()).json()
}

#[test]
fn a_plan_fixes_everything_holds_no_credential_and_runs_nothing() {
    let site = Site::new();
    site.home.script("bwrap", "touch \"$HOME/ran\"");
    site.commit("CLAUDE.md", "Use tabs.\n");
    site.home.set_env("OWNERS_SECRET", "hunter2");
    let session = "11111111-2222-4333-8444-555555555555";
    let plan = plan_json(&site, &["--session-id", session, "--workers", "3"]);

    assert_eq!((&plan["version"], &plan["session_id"]), (&1.into(), &session.into()));
    assert_eq!(plan["claude"]["declared_version"], st_testkit::programs::CLAUDE.version);
    assert_eq!(plan["claude_md"]["sha256"], sha256("Use tabs.\n"));
    let argv: Vec<String> = serde_json::from_value(plan["argv"].clone()).unwrap();
    assert!(argv.contains(&"--restricted".into()) && !argv.contains(&"-p".into()));
    assert!(argv.windows(2).any(|pair| pair == ["--setting-sources", ""]));

    let hooks =
        |version| plan_json(&site, &["--claude-version", version])["settings"]["hooks"].take();
    assert!(hooks("2.1.1000")["Interrupt"].is_array() && hooks("2.1.250")["Interrupt"].is_null());

    let clones = plan["clones"].as_array().unwrap();
    let index = |clone: &Value| PathBuf::from(clone["path"].as_str().unwrap()).join(".git/HEAD");
    let indexes: std::collections::BTreeSet<_> =
        clones.iter().map(|clone| index(clone).metadata().unwrap().ino()).collect();
    assert_eq!(indexes.len(), 4);

    for secret in [FAKE_KEY, "hunter2"] {
        files::assert_nowhere(&site.home.dirs().state, secret);
    }
    assert!(!site.home.path().join("ran").exists());
    assert!(site.provider.requests().is_empty());
}

#[test]
fn bad_input_is_named_and_leaves_no_run() {
    let site = Site::new();
    let script = site.home.script("not-elf", "true");
    let huge = site.home.write("huge", "");
    fs::File::options().write(true).open(&huge).unwrap().set_len((1 << 30) + 1).unwrap();
    site.commit("key.txt", FAKE_KEY);
    let (zeros, home) = ("0".repeat(64), site.home.path());
    let variable = format!("TOKEN={FAKE_KEY}");
    for (flags, code, named) in [
        (&["--claude", script.to_str().unwrap()][..], 1, "not a 64-bit Linux ELF"),
        (&["--claude", huge.to_str().unwrap()], 1, "larger than"),
        (&["--sha256", &zeros], 1, "has SHA-256"),
        (&["--sha256", "abc"], 2, "64 hex digits"),
        (&["--session-id", "latest"], 1, "must be a UUID"),
        (&["--workers", "33"], 2, "--workers"),
        (&["--runtime", "podman", "--image", "debian:13"], 1, "by digest"),
        (&["--mount", home.to_str().unwrap()], 1, "your whole home directory"),
        (&["--mount", "/usr/share:/opt/st/etc"], 1, "is taken"),
        (&["--env", "ANTHROPIC_BASE_URL=x"], 1, "the plan fixes it"),
        (&["--env", &variable], 1, "holds a credential"),
        (&["--credential-file", FAKE_KEY], 1, "not the key"),
        (&["--credential-file", "key.txt"], 1, "the sandbox could read"),
        (&["--allow-host", "api.anthropic.com"], 2, "api.anthropic.com"),
    ] {
        let message = site.try_plan(flags).fails(code);
        assert!(message.contains(named) && !message.contains(FAKE_KEY), "{flags:?}: {message}");
    }
    assert!(site.home.st(&["run", "ls", "--json"]).json()["runs"][0].is_null());
}

#[test]
fn uncommitted_changes_are_left_out_aloud_or_included_without_touching_them() {
    let site = Site::new();
    site.commit(".gitignore", ".env\n");
    for (file, text) in
        [("README", "changed\n"), ("new", "new\n"), ("staged", "s\n"), (".env", "x")]
    {
        site.home.write(format!("project/{file}"), text);
    }
    site.git(&["add", "staged"]);
    let state = || (site.git(&["status", "--porcelain"]), site.git(&["count-objects"]));
    let before = state();
    let read = |run: &Run, file| fs::read_to_string(run.plan().clones[0].path.join(file)).ok();

    let ran = site.try_plan(&[]);
    assert!(ran.stderr.contains("left out; --include-uncommitted"), "{}", ran.stderr);
    let without = Run { site: &site, id: ran.ok().trim().into() };
    assert_eq!(
        (read(&without, "README").unwrap().as_str(), read(&without, "new")),
        ("hello\n", None)
    );

    let with = site.plan(&["--include-uncommitted"]);
    let found = ["README", "new", "staged", ".env"].map(|file| read(&with, file));
    assert_eq!(
        found.each_ref().map(Option::as_deref),
        [Some("changed\n"), Some("new\n"), Some("s\n"), None]
    );
    assert_eq!(state(), before);
}

#[test]
fn a_claude_md_that_links_out_of_the_repository_is_not_read() {
    let site = Site::new();
    symlink(site.home.write("secret", "private"), site.home.project().join("CLAUDE.md")).unwrap();
    site.git(&["add", "CLAUDE.md"]);
    site.git(&["commit", "--quiet", "--message", "Link"]);
    assert!(plan_json(&site, &[])["claude_md"].is_null());
}

#[test]
fn only_bytes_that_match_the_vendors_package_are_verified() {
    let site = Site::with_nothing_cached();
    let binary = small_binary(&site);
    site.home.write("release/package/claude", fs::read(&binary).unwrap());
    let shell = |line: &str| Ran::from(site.home.command("sh").args(["-c", line]), b"").ok();
    shell("tar -C ~/release -czf ~/release.tgz package");
    let integrity = shell(
        "sha512sum ~/release.tgz | cut -c-128 | tr a-f A-F | basenc -d --base16 | base64 -w0",
    );
    let publish = |integrity: &str| {
        let dist = format!(
            r#"{{"integrity": "sha512-{integrity}", "tarball": "https://registry.example/a.tgz"}}"#
        );
        site.home.script(
            "npm",
            &format!(
                "case $3 in view) echo '{dist}';; pack) cp ~/release.tgz .; echo release.tgz;; esac"
            ),
        );
    };
    let provenance = |flags: &[&str]| {
        let fixed = ["--claude", binary.to_str().unwrap(), "--claude-version", "2.1.358"];
        plan_json(&site, &[&fixed, flags].concat())["claude"]["provenance"].take()
    };
    let is_unverified = |found: Value, why: &str| {
        assert_eq!(found["status"], "unverified");
        assert!(found["reason"].as_str().unwrap().contains(why), "{found}");
    };

    is_unverified(provenance(&[]), "--verify");
    publish("AAAA");
    is_unverified(provenance(&["--verify"]), "integrity value");
    publish(&integrity);
    let verified = provenance(&["--verify"]);
    assert_eq!(verified["status"], "verified");
    assert!(verified["source"].as_str().unwrap().ends_with("@2.1.358 from registry.example"));
    assert_eq!(provenance(&[]), verified);

    fs::copy("/bin/false", &binary).unwrap();
    is_unverified(provenance(&[]), "--verify");
    is_unverified(provenance(&["--verify"]), "its bytes differ");
}

#[test]
fn start_refuses_whatever_changed_since_the_plan() {
    let site = Site::new();
    let binary = site.home.path().join("claude");
    fs::copy(st_testkit::programs::CLAUDE.path(), &binary).unwrap();
    let run = site.plan(&["--claude", binary.to_str().unwrap()]);
    let (dir, clones) = (run.dir(), run.plan().clones);
    let refused = |why: &str| {
        let message = run.try_start().fails(1);
        assert!(message.contains(why), "{message}");
        assert_eq!(Phase::of(&dir), Phase::Planned);
    };
    let edited = |path: PathBuf, contents: Vec<u8>, why: &str| {
        let original = fs::read(&path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        refused(why);
        original.map_or_else(|_| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
    };

    let looser = fs::read_to_string(dir.plan_file()).unwrap().replace("--restricted", "--verbose");
    edited(dir.plan_file(), looser.into(), "was edited");
    edited(dir.etc().join("settings.json"), b"{}".into(), "settings.json has changed");
    edited(dir.mount().join("home/.bashrc"), b"x".into(), ".bashrc is not in the plan");
    edited(clones[1].path.join(".git/objects/info/alternates"), b"x".into(), "share git state");
    let indexes = [0, 1].map(|clone| clones[clone].path.join(".git/HEAD"));
    let aside = site.home.path().join("index");
    fs::rename(&indexes[1], &aside).unwrap();
    fs::hard_link(&indexes[0], &indexes[1]).unwrap();
    refused("share git state");
    fs::rename(&aside, &indexes[1]).unwrap();

    // One byte, with the size and the time as they were.
    let file = fs::File::options().write(true).open(&binary).unwrap();
    let before = file.metadata().unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, b"\xaa", before.len() - 1).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    drop(file);
    refused("claude has changed since the plan was made");
    assert!(site.home.listing().terminals.is_empty() && site.provider.requests().is_empty());
}
