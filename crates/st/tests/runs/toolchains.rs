//! A project's own tests pass inside, for an unprivileged owner, after one command.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use st_testkit::{Pty, Ran, Reply, needs, programs};

use crate::harness::{Site, tool_results};

const SECRET: &str = "hunter2";

/// Gives the home the machine's own `from`, as further names of its files where that can be done.
fn install(site: &Site, from: &Path, to: &str) {
    let from = from.display();
    site.sh(&format!(
        "mkdir -p $(dirname ~/{to}); cp -al '{from}' ~/{to} || {{ rm -rf ~/{to}; cp -a '{from}' ~/{to}; }}"
    ));
}

/// Commits the project, and starts a run on it.
fn start(site: &Site) -> Pty {
    site.sh("git add . && git commit -qm Project");
    site.leave_root();
    let url = site.provider.url();
    let window = site.window_as_user(&format!("run claude --yes --with tools --upstream {url}"));
    window.wait_text("❯");
    window
}

/// No credential was in the run's files, and nothing that the tools left counts as work.
fn finish(site: &Site, window: &Pty, places: &str) {
    let home = site.home.path();
    let search = format!(
        "env | grep -c 'hunter[2]'; (cd {}; grep -rsl 'hunter[2]' ~ {places}) 2>/dev/null; :",
        home.display()
    );
    assert_eq!(site.shell(window, &search), "0");
    let runs = site.st_as_user(&["run", "ls", "--json"]).json();
    let id = runs["runs"][0]["id"].as_str().unwrap();
    site.st_as_user(&["run", "stop", id]).ok();
    assert_eq!(site.st_as_user(&["run", "diff", id, "--stat"]).ok(), "");
    site.st_as_user(&["run", "rm", id]).ok();
}

#[test]
fn rust_from_rustup_builds_with_a_crate_that_a_private_mirror_once_gave() {
    let site = Site::with_nothing_cached();
    let Some(rustup) = st_os::programs::find("rustup") else {
        needs::cannot_run("it needs rustup")
    };
    let sysroot = Ran::from(Command::new("rustc").args(["--print", "sysroot"]), b"").ok();
    for part in ["bin", "lib"] {
        install(
            &site,
            &Path::new(sysroot.trim()).join(part),
            &format!(".rustup/toolchains/mine/{part}"),
        );
    }
    install(&site, &rustup.canonicalize().unwrap(), ".cargo/bin/rustup");
    site.sh("cd ~/.cargo/bin; for name in cargo rustc rustdoc; do ln -s rustup $name; done");
    site.home.write(".rustup/settings.toml", "version = '12'\ndefault_toolchain = 'mine'\n");

    let manifest =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    site.home.write("answer-1.0.0/Cargo.toml", manifest("answer"));
    site.home.write("answer-1.0.0/src/lib.rs", "pub const IT: u8 = 42;");
    let hash =
        site.sh("cd; tar -czf answer.crate answer-1.0.0; sha256sum answer.crate | cut -c-64");
    let (url, archive) =
        (site.provider.url(), fs::read(site.home.path().join("answer.crate")).unwrap());
    let entry =
        json!({"name": "answer", "vers": "1.0.0", "deps": [], "cksum": hash, "features": {}});
    let config = json!({"dl": format!("{url}/crates")});
    site.provider.respond(move |request| match request.route() {
        "/config.json" => {
            Some(Reply::raw(200, "application/json", config.to_string().as_bytes(), b""))
        }
        "/an/sw/answer" => {
            Some(Reply::raw(200, "application/json", entry.to_string().as_bytes(), b""))
        }
        "/crates/answer/1.0.0/download" => Some(Reply::raw(200, "application/gzip", &archive, b"")),
        _ => None,
    });
    site.home.write(".cargo/credentials.toml", format!("[registry]\ntoken = '{SECRET}'\n"));
    site.home.write(
        ".cargo/config.toml",
        format!("[source.crates-io]\nreplace-with = 'ours'\n[registries.ours]\nindex = 'sparse+{url}/'\ntoken = '{SECRET}'\n"),
    );
    site.home.write("project/Cargo.toml", manifest("project") + "[dependencies]\nanswer = '1'\n");
    site.home.write("project/src/lib.rs", "#[test] fn it() { assert_eq!(answer::IT, 42) }");
    site.home.write("project/.gitignore", "/target\n");
    site.sh("~/.cargo/bin/cargo fetch --quiet; rm -r ~/.cargo/registry/src");

    let window = start(&site);
    let said = site.shell(&window, "cargo test --lib 2>&1; rm -r ~/.cargo/registry/cache/*");
    assert!(said.contains("1 passed"), "{said}");
    assert_eq!(
        site.sh("cd ~/.cargo/registry; ls -d */; ls cache/*"),
        "cache/\nindex/\nanswer-1.0.0.crate"
    );
    finish(&site, &window, ".cargo/*.toml");
}

#[test]
fn the_node_that_nvmrc_names_runs_with_node_modules_that_are_never_written_back() {
    let site = Site::with_nothing_cached();
    let node = programs::NODE.path().canonicalize().unwrap();
    let prefix = node.ancestors().nth(2).unwrap();
    install(&site, &node, ".nvm/versions/node/v26.1.0/bin/node");
    if !prefix.starts_with("/usr") && prefix.join("lib").exists() {
        install(&site, &prefix.join("lib"), ".nvm/versions/node/v26.1.0/lib");
    }
    site.home.write(".nvm/versions/node/v27.0.0/bin/node", "");
    site.home.write(".nvm/versions/node/v26.1.0/etc/npmrc", format!("_authToken={SECRET}\n"));
    site.home.write(".npmrc", format!("registry=https://me:{SECRET}@npm.example.com/\n//npm.example.com/:_authToken={SECRET}\n"));
    site.home.write("answer/package.json", r#"{"name": "answer", "version": "1.0.0"}"#);
    site.home.write("answer/index.js", "module.exports = 42");
    site.home.write("project/package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    site.home.write("project/test.js", "console.log(require('answer'), process.execPath)");
    site.home.write("project/.nvmrc", "26\r\n");
    // Ignored by the owner's own settings, which the run does not get.
    site.home.write(".config/git/ignore", "node_modules\n");
    site.sh("npm install --offline --no-audit --install-links ../answer");

    let window = start(&site);
    let test = "npm -s test; echo 'module.exports = 0' >node_modules/answer/index.js; npm -s test
        git status --short; npm config get registry";
    let node = site.home.path().join(".nvm/versions/node/v26.1.0/bin/node");
    let expected = format!("42 {0}\n0 {0}\nhttps://npm.example.com/", node.display());
    assert_eq!(site.shell(&window, test), expected);
    assert_eq!(site.home.read("project/node_modules/answer/index.js"), "module.exports = 42");
    finish(&site, &window, ".npmrc .nvm/versions/node/*/etc");
}

#[test]
fn a_venv_from_pyenv_tests_each_clones_own_code() {
    needs::programs(&["python3"]);
    let site = Site::with_nothing_cached();
    let library = site.sh("/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))'");
    let python = Path::new(&library).file_name().unwrap().to_str().unwrap();
    install(&site, Path::new(&library), &format!(".pyenv/versions/3/lib/{python}"));
    install(&site, &fs::canonicalize("/usr/bin/python3").unwrap(), ".pyenv/versions/3/bin/python3");
    site.home.write("project/pyproject.toml", "");
    site.home.write("project/.gitignore", ".venv/\n__pycache__/\n");
    site.home.write("project/src/answer.py", "import sys\nprint(__file__, sys.base_prefix)\n");
    // What `pip install --editable` leaves, for a package with a command.
    site.sh(&format!(
        r#"ln -s .pyenv/versions/3 ~/current; ~/current/bin/python3 -m venv --without-pip .venv
        echo $PWD/src >.venv/lib/{python}/site-packages/__editable__.answer.pth
        printf '#!%s\nimport answer\n' $PWD/.venv/bin/python >.venv/bin/check; chmod +x .venv/bin/check
        printf '[global]\nindex-url = https://me:{SECRET}@example.com\n' >.venv/pip.conf"#
    ));

    let window = start(&site);
    let prefix = site.home.path().join(".pyenv/versions/3");
    let expected = |clone: &str| format!("/home/user/{clone}/src/answer.py {}", prefix.display());
    assert_eq!(site.shell(&window, "cd src; check; cd .."), expected("project"));
    // The third has a clone that was emptied for it.
    for (task, clone) in [("task-a", "w1"), ("task-b", "w2"), ("task-c", "w1")] {
        let call = json!({"subagent_type": "worker", "description": "Check", "prompt": task});
        site.provider.on(&format!("go-{}", &task[5..]), [Reply::tool("Agent", call)]);
        site.provider.on(task, [Reply::shell("check; git status --short")]);
        window.submit(&format!("go-{}", &task[5..]));
        let has_run =
            |sent: &st_testkit::Request| sent.user_said(task) && !tool_results(sent).is_empty();
        let said = tool_results(&site.provider.wait_request(task, has_run));
        assert_eq!(said, [expected(&format!("workers/{clone}"))]);
        st_testkit::wait_until("the turn's end", || {
            site.st_as_user(&["ls", "--json"]).json()["terminals"][0]["agent"]["state"] == "done"
        });
    }
    finish(&site, &window, "");
}

#[test]
fn maven_from_the_system_tests_with_the_owners_repository() {
    let plugins = Path::new("/usr/share/maven-repo/org/apache/maven/plugins");
    needs::programs(&["mvn", "javac"]);
    let site = Site::with_nothing_cached();
    let plugin = |name: &str| {
        let Ok(versions) = fs::read_dir(plugins.join(format!("maven-{name}-plugin"))) else {
            needs::cannot_run("it needs Debian's Maven plugins, which scripts/setup names")
        };
        // The older ones only point to the one that is there.
        let mut dirs = versions.map(|entry| entry.unwrap().path());
        let real = dirs.find(|dir| fs::read_dir(dir).unwrap().count() > 1).unwrap();
        let version = real.file_name().unwrap().display();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        )
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><plugins>{}</plugins></build></project>",
        ["resources", "compiler", "surefire"].map(plugin).concat()
    );
    site.home.write("project/pom.xml", pom);
    site.home.write("project/.gitignore", "/target\n");
    site.home.write(
        "project/src/test/java/ATest.java",
        "public class ATest { @org.junit.Test public void it() throws Exception { javax.net.ssl.SSLContext.getDefault(); } }",
    );
    site.home.write(
        ".m2/settings.xml",
        format!("<settings><localRepository>${{user.home}}/artifacts</localRepository>
            <servers><server><id>ours</id><password>{SECRET}</password></server></servers></settings>"),
    );
    site.sh(r"cp -RL /usr/share/maven-repo ~/artifacts || true
        echo 'junit-4.x.jar>ours=' >~/artifacts/junit/junit/4.x/_remote.repositories");

    let window = start(&site);
    let said = site.shell(&window, "mvn --batch-mode test 2>&1 | tail -20");
    assert!(said.contains("Tests run: 1, Failures: 0, Errors: 0"), "{said}");
    finish(&site, &window, ".m2");
}
