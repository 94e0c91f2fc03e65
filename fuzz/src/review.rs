//! What git prints, and a project's `.st.toml`.

use std::path::{Component, Path};

use st_core::text::steers_display;
use st_review::project::Settings;

pub fn git_output(input: &[u8]) {
    for (_, path) in st_git::status::parse(input).entries {
        assert!(!path.contains(&0));
    }
    for change in st_git::diff::parse(input) {
        assert!(!change.file.binary || change.file.added + change.file.removed == 0);
    }
    for line in st_git::hunks::parse(input) {
        assert!(line.text.len() <= 8000 && !line.text.contains('\n'));
    }
}

pub fn project(input: &[u8]) {
    for profile in st_run::profiles::parse(&String::from_utf8_lossy(input)).unwrap_or_default() {
        assert!(!profile.name.starts_with('-') && !profile.name.contains(steers_display));
    }
    let Ok(settings) = Settings::parse(input) else { return };
    for glob in &settings.copy {
        let path = Path::new(glob);
        assert!(path.is_relative() && path.components().all(|part| part != Component::ParentDir));
    }
    let setup = settings.setup.unwrap_or_default();
    assert!(!setup.replace(['\n', '\t'], "").contains(steers_display));
}
