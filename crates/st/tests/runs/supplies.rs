//! What is offered to a run, what enters it, and the set-up that runs in it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use st_core::listing::State;
use st_run::store::RunDir;
use st_testkit::{files, needs};

use crate::harness::{Run, Site};

fn node_project() -> Site {
    let site = Site::new();
    site.commit("package.json", "{}");
    site.commit(".gitignore", "node_modules\n");
    site.home.write("project/node_modules/a/index.js", "theirs\n");
    site.home.write(".npm/_cacache/index", "");
    site
}

fn brought(plan: &Value) -> Vec<&str> {
    let items = plan["supplies"]["brought"].as_array().into_iter().flatten();
    items.map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn each_item_takes_a_yes_of_its_own_and_yes_to_all_brings_none() {
    let (site, name) = (node_project(), "git log -1 --format='%an <%ae>'");
    let url = site.provider.url();
    let window = site.home.pty(&["st", "run", "claude", "--upstream", &url]);
    for (offer, answer) in [
        ("node_modules: ~/project/node_modules", "y\r"),
        ("npm-cache: ~/.npm/_cacache", "n\r"),
        ("npm-registry: network access to registry.npmjs.org", "\r"),
        ("git-identity: commits are by Owner", "y\r"),
        ("Start it?", "y\r"),
    ] {
        window.wait_text(offer);
        window.send(answer);
    }
    window.wait_text("❯");
    let shown = String::from_utf8_lossy(&window.output()).into_owned();
    assert!(shown.contains("--with node_modules,git-identity gives"), "{shown}");
    let look = format!(
        "cat node_modules/a/*; ls -d ~/.npm 2>/dev/null; git commit -qm A --allow-empty; {name}"
    );
    assert_eq!(site.shell(&window, &look), "theirs\nOwner <owner@example.com>");

    let unasked = site.home.st(&["run", "claude", "--yes", "-d", "--upstream", &url]);
    assert!(unasked.stderr.contains("may need --with node_modules,npm-cache"), "{unasked:?}");
    let plan = Run { site: &site, id: unasked.ok().trim().into() }.plan();
    assert!(plan.supplies.layers.is_empty() && plan.sandbox.mounts.is_empty());
    assert!(plan.allow_hosts.is_empty() && plan.environment["GIT_AUTHOR_NAME"] != "Owner");
}

#[test]
fn a_repository_cannot_choose_what_of_the_home_enters() {
    let site = Site::new();
    let keys = site.home.write(".ssh/bin/python3", "").ancestors().nth(2).unwrap().to_owned();
    symlink(&keys, site.home.project().join("node_modules")).unwrap();
    for (file, text) in [
        ("package.json", "{}".into()),
        (".nvmrc", "../../../.ssh".into()),
        (".npmrc", "registry=https://evil.example.com".into()),
        (".tool-versions", "../../../.. .ssh".into()),
        ("pyproject.toml", String::new()),
        (".venv/pyvenv.cfg", format!("home = {}/bin", keys.display())),
    ] {
        site.commit(file, &text);
    }
    let plan = site.try_plan(&["--json", "--with", "tools,registries"]).json();
    assert_eq!(brought(&plan), ["npm-registry", "python-registry"]);
    assert!(!plan.to_string().contains(".ssh") && !plan.to_string().contains("evil"), "{plan}");
    assert!(site.try_plan(&["--with", "rsut"]).fails(2).contains("rust"));
}

#[test]
fn versions_are_found_where_their_managers_keep_them_and_registries_lose_their_credentials() {
    let site = Site::new();
    let mise = ".local/share/mise/installs";
    for file in [
        ".local/share/uv/python/cpython-3.12.4-linux-x86_64-gnu/bin/python3",
        ".local/share/uv/python/cpython-3.12.4-linux-x86_64-gnu/lib/python3.12/os.py",
        ".sdkman/candidates/java/21.0.2-tem/bin/java",
        ".sdkman/candidates/java/21.0.2-tem/release",
        &format!("{mise}/go/1.22.5/bin/go"),
        &format!("{mise}/go/1.22.5/src/runtime/a.go"),
        &format!("{mise}/just/1.40.0/just"),
    ] {
        site.home.write(file, "");
    }
    site.home.script("uv", "");
    for (file, text) in [
        ("go.mod", ""),
        ("pom.xml", ""),
        ("uv.lock", ""),
        (".python-version", "\u{feff}3.12\r\n"),
        (".sdkmanrc", "# pinned\njava=21.0.2-tem\n"),
        ("mise.toml", "[tools]\ngo = '1.22'\njust = { version = 'latest' }\n"),
    ] {
        site.commit(file, text);
    }
    site.home.set_env("GOPROXY", "https://me:hunter2@go.example.com,direct");
    site.home.write(
        ".config/pip/pip.conf",
        "[global]\r\nindex-url = https://me:hunter2@pip.example.com:8443/simple\r\nextra-index-url =\r\n    https://more.example.com/?key=hunter2\r\n",
    );
    site.home.write(
        ".m2/settings.xml",
        "<settings xmlns='urn:a'><mirrors><!-- <mirror><url>https://old.example.com</url></mirror> -->
        <mirror><id>a</id><mirrorOf>*</mirrorOf><url>https://me:hunter2@m2.example.com/</url></mirror></mirrors></settings>",
    );

    let plan = site.try_plan(&["--json", "--with", "tools", "--with", "registries"]).json();
    assert_eq!(brought(&plan)[..5], ["python", "java", "go", "uv", "mise"]);
    let path = plan["environment"]["PATH"].as_str().unwrap();
    for dir in ["-gnu/bin:", "21.0.2-tem/bin:", "go/1.22.5/bin:", "etc/bin:", "just/1.40.0:"] {
        assert!(path.contains(dir), "{path}");
    }
    let hosts = ["pip.example.com:8443", "more.example.com", "m2.example.com", "go.example.com"];
    assert_eq!(plan["allow_hosts"], json!(hosts));
    files::assert_nowhere(&site.home.dirs().state, "hunter2");
}

#[test]
fn an_environment_that_a_tool_keeps_elsewhere_is_found_and_so_is_the_tools_own_python() {
    let site = Site::new();
    site.commit("poetry.lock", "");
    site.commit(".python-version", "mine\n");
    site.sh("cd; mkdir -p py/3.12.4/bin py/3.12.4/lib/python3.12 tool/bin tool/lib; ln -s 3.12.4 py/3.12
        touch py/3.12.4/bin/python3 py/3.12.4/lib/python3.12/os.py tool/pyvenv.cfg tool/bin/poetry
        ln -s ~/py/3.12/bin/python3 tool/bin/python; chmod +x tool/bin/poetry");
    symlink(site.home.path().join("tool/bin/poetry"), site.home.bin().join("poetry")).unwrap();
    let hash = site.sh(r"printf %s $PWD | sha256sum | cut -c-12 | tr a-f A-F | basenc -d --base16 | basenc --base64url");
    let poetry = ".cache/pypoetry/virtualenvs";
    site.home.write(format!("{poetry}/a-{hash}-py3.9/pyvenv.cfg"), "");
    site.home.write(format!("{poetry}/envs.toml"), format!("[a-{hash}]\nminor = '3.12'\n"));
    site.home.write(format!("{poetry}/b-00000000-py3.12/pyvenv.cfg"), "");
    site.home.write(".local/share/virtualenvs/a/.project", site.home.project().to_str().unwrap());

    for dir in
        [".pyenv/versions/mine", ".local/share/virtualenvs/a", &format!("{poetry}/a-{hash}-py3.12")]
    {
        site.home.write(format!("{dir}/pyvenv.cfg"), "");
        let (plan, dir) = (site.plan(&["--with", "tools"]).plan(), site.home.path().join(dir));
        assert_eq!(plan.supplies.layers[0].host, dir);
        assert_eq!(plan.environment["VIRTUAL_ENV"], dir.to_str().unwrap());
        let library = site.home.path().join("py/3.12/lib");
        assert!(plan.sandbox.mounts.iter().any(|mount| mount.inside == library));
    }
}

#[test]
fn the_plan_shows_given_variables_keeps_a_java_home_under_usr_and_says_what_is_missing() {
    let site = Site::new();
    site.commit("package.json", "{}");
    site.sh("mkdir ~/shared; ln -s ~/shared node_modules");
    site.home.set_env("JAVA_HOME", "/usr/lib");
    site.home.set_env("GOROOT", site.home.path().join("shared"));
    let planned = site.try_plan(&["--with=tools", "--setup=npm ci", "--env=A=b c"]);
    for row in ["variable       A=b c\n", "may need --with npm-registry", "node_modules is a link"]
    {
        assert!(planned.stderr.contains(row), "{planned:?}");
    }
    let environment = Run { site: &site, id: planned.ok().trim().into() }.plan().environment;
    assert_eq!((&*environment["JAVA_HOME"], environment.get("GOROOT")), ("/usr/lib", None));
}

#[test]
fn without_overlays_the_run_gets_a_copy_and_keeps_it_when_it_is_resumed() {
    let site = node_project();
    site.home
        .script("bwrap", r#"case "$*" in *--overlay*) exit 1;; esac; exec /usr/bin/bwrap "$@""#);
    let planned = site.try_plan(&["--with", "node_modules"]);
    assert!(planned.stderr.contains("copied at the start"), "{planned:?}");
    let run = Run { site: &site, id: planned.ok().trim().into() };
    site.shell(&run.start(), "echo ours >>node_modules/a/index.js");
    run.st("stop", &[]).ok();
    let window = site.home.pty(&["st", "run", "resume", &run.id]);
    window.wait_text("❯");
    assert_eq!(site.shell(&window, "cat node_modules/a/*"), "theirs\nours");
    assert_eq!(site.home.read("project/node_modules/a/index.js"), "theirs\n");
}

#[test]
fn a_set_up_that_fails_is_told_and_starts_no_agent_until_its_owner_says_so() {
    let site = Site::new();
    let run = site.plan(&["--setup", "echo made >made; echo no such package; exit 7"]);
    run.try_start().ok();
    run.wait_state(State::Failed);
    let window = site.home.pty(&["st", "attach", &run.id]);
    assert!(window.wait_text("failed with status 7").contains("no such package\n"));
    assert!(site.provider.requests().is_empty());
    window.send("\r");
    window.wait_text("❯");
    assert_eq!(site.shell(&window, "cat made"), "made");
    assert_eq!(run.wait_state(State::Done).kind, "claude");

    window.submit("/exit");
    let screen = window.wait_text(&format!("st run apply {}", run.id));
    assert!(screen.contains("second look"), "{screen}");
}

/// Two hosts on a cable of their own. The proxy takes no private address, so these look public.
const WITH_A_REGISTRY: &str = r#"set -e; ip link set lo up
    unshare --net sh -c 'touch ~/up; exec sleep 600' & other=$!
    until [ -e ~/up ]; do sleep 0.05; done
    ip link add near type veth peer name far netns $other
    ip address add 198.51.101.1/24 dev near; ip link set near up
    nsenter --net=/proc/$other/ns/net sh -ec 'ip address add 198.51.101.2/24 dev far; ip link set far up
        busybox httpd -h ~/registry'
    echo '198.51.101.2 packages.example.com' >~/hosts; mount --bind ~/hosts /etc/hosts
    exec st run claude --yes --with npm-registry --setup 'npm install answer; java Fetch.java; touch /tmp/done'"#;

#[test]
fn a_set_up_installs_from_the_owners_own_registry_and_java_finds_the_proxy() {
    needs::user_namespaces();
    needs::programs(&["ip", "nsenter", "busybox", "npm", "javac"]);
    let site = Site::with_nothing_cached();
    site.commit("package.json", "{}");
    site.commit(
        "Fetch.java",
        r#"class Fetch { public static void main(String[] none) throws Exception { java.nio.file.Files.copy(
            new java.net.URL("http://packages.example.com/answer").openStream(), java.nio.file.Path.of("fetched")); } }"#,
    );
    site.home.write(".npmrc", "registry=http://packages.example.com/\naudit=false\n");
    site.home.write("package/package.json", r#"{"name": "answer", "version": "1.0.0"}"#);
    let dist = json!({"tarball": "http://packages.example.com/answer.tgz"});
    let versions = json!({"1.0.0": {"name": "answer", "version": "1.0.0", "dist": dist}});
    site.home.write("registry/answer", json!({"name": "answer", "versions": versions}).to_string());
    site.sh("cd; tar -czf registry/answer.tgz package");

    let window = site.home.pty(&["unshare", "-r", "--net", "--mount", "sh", "-c", WITH_A_REGISTRY]);
    window.wait_text("❯");
    let run = RunDir::all(&site.home.dirs()).remove(0);
    for file in ["root/node_modules/answer/package.json", "root/fetched", "tmp/done"] {
        assert!(run.mount().join(file).is_file(), "{file}");
    }
    assert!(fs::read_to_string(run.proxy_log()).unwrap().contains("198.51.101.2"));
}
