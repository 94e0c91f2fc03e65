//! How Claude Code lies on disk, from its own installer or from npm.

use std::path::{Path, PathBuf};

use st_core::version::is_exact;

use crate::guests::package::{self, PROCESSOR};

pub const BINARY: &str = "claude";
const PACKAGE: &str = "@anthropic-ai/claude-code";

pub fn native_package() -> String {
    format!("{PACKAGE}-linux-{PROCESSOR}")
}

pub fn binary_behind(on_path: &Path) -> Option<PathBuf> {
    package::binary_behind(on_path, PACKAGE, &format!("{}/{BINARY}", native_package()))
}

/// The native installer names the file after its version; npm leaves a manifest beside it.
pub fn declared_version(path: &Path) -> Option<String> {
    let from_name = path.file_name()?.to_str().filter(|name| is_exact(name));
    from_name.map(str::to_owned).or_else(|| package::version(path, PACKAGE))
}
