//! Installed dependencies remember where the project was. Left so, a script would not start, and an
//! editable package would be another clone's.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Layer;
use super::dependencies::interpreter;
use super::site::{children, name_of, text};

/// Settings that a virtual environment may hold, with a password in them.
const HIDDEN: [&str; 2] = ["pip.conf", "uv.toml"];

pub(super) struct Move<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// pnpm remembers where its store was too.
    pub layers: &'a [Layer],
}

impl Move<'_> {
    /// Writes into `layer` each file of `owners` that has to differ in the sandbox.
    pub fn rewrite(&self, owners: &Path, layer: &Path) -> io::Result<()> {
        let is_environment = owners.join("pyvenv.cfg").is_file();
        if !is_environment && !owners.ends_with("node_modules") {
            return Ok(());
        }
        let python = is_environment.then(|| interpreter(owners)).flatten();
        for file in candidates(owners) {
            let Ok(name) = file.strip_prefix(owners) else { continue };
            let place = || {
                let place = layer.join(name);
                place.parent().map_or(Ok(()), fs::create_dir_all)?;
                let _ = fs::remove_file(&place);
                io::Result::Ok(place)
            };
            if HIDDEN.iter().any(|hidden| name == Path::new(hidden)) {
                fs::write(place()?, "")?;
            } else if let Ok(target) = fs::read_link(&file) {
                // Only the interpreter's real place is mounted, and no link on the way there.
                let real =
                    python.clone().filter(|it| file.canonicalize().is_ok_and(|to| to == *it));
                let moved = target.strip_prefix(self.from).map(|rest| self.to.join(rest)).ok();
                if let Some(target) = real.filter(|_| target.is_absolute()).or(moved) {
                    symlink(target, place()?)?;
                }
            } else {
                let before = text(&file);
                let after = match python.as_deref().and_then(Path::parent) {
                    Some(bin) if name == Path::new("pyvenv.cfg") => with_home(&before, bin),
                    _ => self.in_text(&before),
                };
                if after != before && !before.contains(['\0', char::REPLACEMENT_CHARACTER]) {
                    let place = place()?;
                    fs::write(&place, after)?;
                    fs::set_permissions(place, file.metadata()?.permissions())?;
                }
            }
        }
        Ok(())
    }

    fn in_text(&self, text: &str) -> String {
        let caches = self.layers.iter().filter(|layer| !layer.is_in_clones());
        let moves = caches.map(|it| (&*it.host, &*it.inside)).chain([(self.from, self.to)]);
        moves.fold(text.into(), |text, (from, to)| Self::replace(&text, from, to))
    }

    fn replace(text: &str, from: &Path, to: &Path) -> String {
        let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
        let is_in_name = |it: char| it.is_alphanumeric() || "._-".contains(it);
        let (mut moved, mut done) = (String::new(), 0);
        for (at, _) in text.match_indices(&*from) {
            let end = at + from.len();
            if !text[..at].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
                moved.extend([&text[done..at], &to]);
                done = end;
            }
        }
        moved + &text[done..]
    }
}

/// The files that installers write paths into. None lies behind a link.
fn candidates(dir: &Path) -> Vec<PathBuf> {
    let within = |dir: &Path| if dir.is_symlink() { Vec::new() } else { children(dir) };
    let mut files = [children(dir), within(&dir.join("bin")), within(&dir.join(".bin"))].concat();
    for python in within(&dir.join("lib")).iter().filter(|it| !it.is_symlink()) {
        for entry in within(&python.join("site-packages")) {
            let name = name_of(&entry);
            if name.ends_with(".dist-info") && !entry.is_symlink() {
                files.push(entry.join("direct_url.json"));
            } else if name.contains("editable") || name.ends_with(".pth") || name.ends_with("-link")
            {
                files.push(entry);
            }
        }
    }
    files
}

fn with_home(settings: &str, bin: &Path) -> String {
    let line = |line: &str| match line.split('=').next().map(str::trim) {
        Some("home") => format!("home = {}\n", bin.display()),
        _ => format!("{line}\n"),
    };
    settings.lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_projects_own_path_is_moved() {
        let moved = Move { from: Path::new("/app"), to: Path::new("/p"), layers: &[] };
        assert_eq!(
            moved.in_text("#!/app/.venv/bin/python\n'/app' file:///app/x /app2 /lib/app /app.old"),
            "#!/p/.venv/bin/python\n'/p' file:///p/x /app2 /lib/app /app.old"
        );
    }
}
