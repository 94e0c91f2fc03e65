//! Bundles `web/` into `OUT_DIR` and writes the table of files that `lib.rs` includes.
//! Nothing is written to the source tree, which `cargo install --git` shares between builds.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

/// What decides which packages are installed.
const PACKAGE_FILES: [&str; 2] = ["package.json", "package-lock.json"];
const SOURCES: [&str; 4] = ["build.mjs", "tsconfig.json", "src", "static"];
const WITHOUT_APP: &str = "To build st without the phone app, set ST_NO_APP=1.";

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}\n{WITHOUT_APP}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), String> {
    let directory = |name| env::var_os(name).map(PathBuf::from).ok_or(format!("{name} is not set"));
    let out = directory("OUT_DIR")?;
    let web = directory("CARGO_MANIFEST_DIR")?.join("../../web");

    println!("cargo::rerun-if-env-changed=ST_NO_APP");
    let table = if env::var_os("ST_NO_APP").is_some_and(|value| !value.is_empty() && value != "0") {
        String::new()
    } else {
        for name in PACKAGE_FILES.iter().chain(&SOURCES) {
            println!("cargo::rerun-if-changed={}", web.join(name).display());
        }
        let (packages, app) = (out.join("packages"), out.join("app"));
        install_packages(&web, &packages)?;
        let mut node = Command::new("node");
        node.arg(web.join("build.mjs")).arg("--packages").arg(&packages).arg("--out").arg(&app);
        if env::var("PROFILE").as_deref() != Ok("release") {
            node.arg("--quick");
        }
        run(&mut node)?;
        table_of(&app)?
    };
    let path = out.join("files.rs");
    fs::write(&path, format!("&[{table}]")).map_err(about(&path))
}

/// Installs what the bundle needs, unless the same lock file was installed here before.
fn install_packages(web: &Path, packages: &Path) -> Result<(), String> {
    let installed = packages.join("installed-lock.json");
    let lock = web.join("package-lock.json");
    let lock = fs::read(&lock).map_err(about(&lock))?;
    if fs::read(&installed).is_ok_and(|before| before == lock) {
        return Ok(());
    }
    fs::create_dir_all(packages).map_err(about(packages))?;
    fs::write(&installed, "").map_err(about(&installed))?;
    for name in PACKAGE_FILES {
        let source = web.join(name);
        let bytes = fs::read(&source).map_err(about(&source))?;
        fs::write(packages.join(name), bytes).map_err(about(packages))?;
    }
    let flags = ["--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    run(Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .arg("ci")
        .args(flags)
        .current_dir(packages))?;
    fs::write(&installed, lock).map_err(about(&installed))
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "Building the phone app failed: {program} ended with {}.\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )),
        Err(error) => Err(format!(
            "The phone app is built with Node.js, and `{program}` could not be run: {error}.\n\
             Install Node.js 20 or later with npm (https://nodejs.org), then build again."
        )),
    }
}

/// One `File` for each line of the index that `build.mjs` wrote: a digest, a space and a path.
fn table_of(app: &Path) -> Result<String, String> {
    let index = app.join("index.txt");
    let index = fs::read_to_string(&index).map_err(about(&index))?;
    let entry = |(digest, path): (&str, &str)| {
        let bytes = |coding| format!("include_bytes!({:?})", app.join(coding).join(path));
        let packed = |coding| {
            let exists = app.join(coding).join(path).exists();
            if exists { format!("Some({})", bytes(coding)) } else { "None".into() }
        };
        format!(
            "File {{ path: {path:?}, etag: {:?}, bytes: {}, gzip: {}, brotli: {} }},\n",
            format!("W/\"{digest}\""),
            bytes("plain"),
            packed("gzip"),
            packed("br")
        )
    };
    Ok(index.lines().filter_map(|line| line.split_once(' ')).map(entry).collect())
}

fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("Building the phone app failed: {}: {error}", path.display())
}
