//! Telling when an agent is too old for st's hooks, without running it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use st_core::agent::AgentKind;
use st_core::version::{Version, release};

use crate::source::Fault;
use crate::surroundings::Surroundings;

/// A larger `package.json` is passed over.
const MAX_MANIFEST: u64 = 1 << 20;

pub struct Oldest {
    /// How the name of its npm package ends.
    pub package: &'static str,
    pub version: Version,
    /// What the hooks would do to an earlier one.
    pub harm: &'static str,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
}

impl Oldest {
    /// `None` also when the program is not from npm, and so does not say.
    pub fn fault(&self, kind: AgentKind, around: &Surroundings) -> Option<Fault> {
        let program = around.find(kind.name())?;
        let Manifest { version, .. } = real_program(&program)?.ancestors().find_map(|dir| {
            let bytes = st_os::files::read_bounded(&dir.join("package.json"), MAX_MANIFEST).ok()?;
            serde_json::from_slice(&bytes)
                .ok()
                .filter(|it: &Manifest| it.name.ends_with(self.package))
        })?;
        let cause = format!("it is version {version}, and before {} {}", self.version, self.harm);
        (release(&version)? < self.version).then(|| Fault::new(&program, cause))
    }
}

/// On Windows npm makes no link, but a batch file that names the script from its own directory.
fn real_program(program: &Path) -> Option<PathBuf> {
    if !program.extension().is_some_and(|it| it.eq_ignore_ascii_case("cmd")) {
        return st_os::files::canonical(program).ok();
    }
    let shim = String::from_utf8(st_os::files::read_bounded(program, MAX_MANIFEST).ok()?).ok()?;
    let (script, _) = shim.rsplit_once(r#""%dp0%\"#)?.1.split_once('"')?;
    Some(program.parent()?.join(script))
}
