//! The scripts in `packaging/`, run on the binary under test.

use std::path::Path;
use std::process::Command;

use st_testkit::home::st_binary;
use st_testkit::{Home, Ran};

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// In the developer's own environment, which has cargo and Node.js.
fn build(binary: &Path, out: &Path) -> Ran {
    st_testkit::needs::programs(&["dpkg-deb"]);
    let mut script = Command::new(format!("{PACKAGING}/build.sh"));
    Ran::from(script.arg("--allow-dynamic").arg("--binary").arg(binary).arg("--out").arg(out), b"")
}

fn run(home: &Home, line: &[&str]) -> Ran {
    Ran::from(home.command(line[0]).args(&line[1..]), b"")
}

#[test]
fn the_archive_and_the_deb_each_hold_an_st_that_runs_terminals_and_has_the_app() {
    let home = Home::new();
    let built = build(&st_binary(), &home.root().join("dist")).ok();
    let [archive, deb] = built.lines().collect::<Vec<_>>()[..] else { panic!("{built}") };
    assert!(archive.ends_with(&format!("st-{VERSION}-{}-linux.tar.gz", std::env::consts::ARCH)));
    assert_eq!(run(&home, &["dpkg-deb", "--field", deb, "Version"]).ok().trim(), VERSION);
    run(&home, &["tar", "-xzf", archive, "--strip-components=1"]).ok();
    run(&home, &["dpkg-deb", "--extract", deb, "."]).ok();

    for (prefix, page, zsh) in
        [(".", "st.1", "site-functions"), ("usr", "st.1.gz", "vendor-completions")]
    {
        let prefix = home.project().join(prefix);
        for file in [
            format!("man/man1/{page}"),
            format!("zsh/{zsh}/_st"),
            "bash-completion/completions/st".into(),
            "fish/vendor_completions.d/st.fish".into(),
        ] {
            assert!(
                prefix.join("share").join(&file).metadata().is_ok_and(|it| it.len() > 0),
                "{file}"
            );
        }
        let notices = home.read(prefix.join("share/doc/st/THIRD-PARTY"));
        assert!(notices.contains("rustls 0.") && notices.contains("preact"));

        let user = Home::new();
        let program = prefix.join("bin/st");
        let st = |words: &[&str]| run(&user, &[&[program.to_str().unwrap()], words].concat()).ok();
        st(&["new", "-d", "--name=sum", "--", "sh", "-c", "echo $((6 * 7)); exec cat"]);
        st(&["wait", "sum", "--text=42", "--timeout=180"]);
        st(&["relay", "export-app", "site"]);
        assert!(user.project().join("site/index.html").exists());
    }
}

#[test]
fn a_program_that_is_not_st_is_not_packaged() {
    let home = Home::new();
    let out = home.root().join("dist");
    assert!(build(Path::new("/bin/true"), &out).fails(1).contains("is not an st"));
    assert!(!out.exists());
}

#[test]
fn the_formula_has_each_archives_own_checksum_and_needs_all_four() {
    let home = Home::new();
    let script = format!("{PACKAGING}/homebrew/formula.sh");
    let formula = || run(&home, &[&script, "https://example.com/st", "1.2.3", "."]);
    let archives = ["aarch64-macos", "x86_64-macos", "aarch64-linux", "x86_64-linux"]
        .map(|platform| format!("st-1.2.3-{platform}.tar.gz"));
    for archive in &archives {
        assert_ne!(formula().code, Some(0));
        home.write(home.project().join(archive), archive);
    }
    let formula = formula().ok();
    for archive in &archives {
        let digest = &run(&home, &["sha256sum", archive]).ok()[..64];
        assert!(formula.contains(&format!("/v1.2.3/{archive}\"\n      sha256 \"{digest}\"")));
    }
    assert!(!formula.contains('@'), "{formula}");
}

/// The binary here is Linux's under Windows' name, and the installer runs in PowerShell 7.
#[test]
fn the_windows_installer_takes_only_its_own_archive_and_replaces_an_older_st() {
    let (home, pwsh) = (Home::new(), st_testkit::programs::PWSH.path());
    let mut script = Command::new(format!("{PACKAGING}/windows/build.sh"));
    let built =
        Ran::from(script.arg("https://example.com/st").arg(st_binary()).arg(home.project()), b"")
            .ok();
    let [archive, manifest, installer] = built.lines().collect::<Vec<_>>()[..] else {
        panic!("{built}")
    };
    let manifest: serde_json::Value = serde_json::from_str(&home.read(manifest)).unwrap();
    let url = format!(
        "https://example.com/st/releases/download/v{VERSION}/st-{VERSION}-x86_64-windows.zip"
    );
    let hash = &run(&home, &["sha256sum", archive]).ok()[..64];
    assert_eq!(manifest["architecture"]["64bit"], serde_json::json!({"url": url, "hash": hash}));

    let (pwsh, st) = (pwsh.to_str().unwrap(), home.project().join("my st/st.exe"));
    let install = |archive| {
        run(&home, &[pwsh, installer, "-Archive", archive, "-Directory", "my st", "-LeavePath"])
    };
    home.write(&st, "the old one");
    assert!(install(installer).fails(1).contains("is not the archive"));
    assert_eq!(home.read(&st), "the old one");
    install(archive).ok();
    assert!(std::fs::read(&st).unwrap() == std::fs::read(st_binary()).unwrap());
    let mut names: Vec<_> = std::fs::read_dir(st.parent().unwrap())
        .unwrap()
        .map(|it| it.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(
        names,
        ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "THIRD-PARTY", "docs", "st.exe"]
    );
}
