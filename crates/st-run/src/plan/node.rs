//! A Node program as one tree: its package, the packages that it needs, and its interpreter.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use st_os::programs;
use st_os::subprocess::Subprocess;

use super::binary::Tree;
use super::listing::Part;
use crate::guests::package::{MODULES, Manifest};

const INTERPRETER: &str = "node/bin/node";
/// Where an interpreter that is not one file looks for its own libraries.
const LIBRARIES: &str = "node/lib";
/// Libraries in these are the system's, which the sandbox has.
const SYSTEM: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
/// The `node` on `PATH` is often a version manager's shim, so it is asked what it really is.
const DESCRIBE: &str = "JSON.stringify({file: process.execPath, \
    libraries: (process.report.excludeNetwork = true, process.report.getReport().sharedObjects)})";

pub(super) fn tree(script: &Path, package: &str) -> Result<Tree> {
    let root = script.ancestors().find(|dir| dir.ends_with(Path::new(MODULES).join(package)));
    let root = root.with_context(|| {
        format!(
            "{} is neither a Linux binary nor a file of the npm package {package}; name the \
             script in that package with --program",
            script.display()
        )
    })?;
    let outermost = root.ancestors().filter(|dir| dir.ends_with(MODULES)).last();
    let base = outermost.and_then(Path::parent).unwrap_or(root);
    let place = |host: &Path| {
        let outside = || format!("{package} needs {}, outside {}", host.display(), base.display());
        host.strip_prefix(base).map(Path::to_owned).with_context(outside)
    };
    let (interpreter, mut parts) = interpreter()?;
    for host in with_dependencies(root)? {
        parts.push(Part { place: place(&host)?, host });
    }
    let command = vec![INTERPRETER.into(), place(script)?];
    Ok(Tree { parts, interpreter: Some(interpreter), command })
}

/// The directories of a package and all that it needs, and the links that lead to them. None lies
/// within another.
fn with_dependencies(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut pending) = (BTreeSet::from([root.to_owned()]), vec![root.to_owned()]);
    while let Some(dir) = pending.pop() {
        for name in Manifest::in_directory(&dir)?.needs() {
            let mut places = dir.ancestors().map(|above| above.join(MODULES).join(name));
            // One that is optional may be missing.
            let Some(named) = places.find(|place| place.is_dir()) else { continue };
            let real = fs::canonicalize(&named)?;
            if found.insert(real.clone()) {
                pending.push(real);
            }
            found.insert(named);
        }
    }
    let is_outermost = |dir: &&PathBuf| !dir.ancestors().skip(1).any(|it| found.contains(it));
    Ok(found.iter().filter(is_outermost).cloned().collect())
}

fn interpreter() -> Result<(PathBuf, Vec<Part>)> {
    #[derive(Deserialize)]
    struct Described {
        file: PathBuf,
        libraries: Vec<PathBuf>,
    }
    let node = programs::find("node").context("it needs Node, and there is no `node` on PATH")?;
    // Away from the repository, whose files could choose another version.
    let ask = Subprocess::new(&node).with(|it| it.current_dir("/").env_remove("NODE_OPTIONS"));
    let Described { file, libraries } =
        serde_json::from_slice(&ask.args(["-p", DESCRIBE]).bytes()?)
            .with_context(|| format!("{} did not say where Node is", node.display()))?;
    let file = fs::canonicalize(file)?;
    ensure!(file.is_file(), "{} is not a regular file", file.display());
    let mut parts = BTreeMap::from([(PathBuf::from(INTERPRETER), file.clone())]);
    for library in libraries.iter().filter(|library| library.is_absolute()) {
        let real = fs::canonicalize(library)?;
        let is_systems = SYSTEM.iter().any(|dir| real.starts_with(dir));
        if let Some(name) = library.file_name().filter(|_| !is_systems) {
            parts.insert(Path::new(LIBRARIES).join(name), real);
        }
    }
    Ok((file, parts.into_iter().map(|(place, host)| Part { host, place }).collect()))
}
