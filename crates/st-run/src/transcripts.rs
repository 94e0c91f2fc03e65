//! Copying an agent's transcripts out of the mount, where anything may lie in their place.
//!
//! They are found by a session's id alone. No link is followed, and only regular files are opened.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::Dir;
use st_sandbox::kernel;

use crate::guests::Subagents;
use crate::inventory::{MAX_AGENTS, is_agent_id};
use crate::plan::Plan;
use crate::store::RunDir;
use crate::untrusted::open_directory;

/// All of a run's transcripts together. A file that does not fit is skipped.
pub const MAX_BYTES: u64 = 1 << 30;
/// A directory is not read beyond this many entries.
const MAX_ENTRIES: usize = 4 * MAX_AGENTS;

#[derive(Debug, Default)]
pub struct Captured {
    pub root: Option<PathBuf>,
    pub children: Vec<PathBuf>,
    /// What was there and was not copied, each with the reason.
    pub skipped: Vec<String>,
}

/// Replaces the copies in `run.transcripts()`.
pub fn capture(run: &RunDir, plan: &Plan) -> Result<Captured> {
    let Some(guest) = plan.guest().subagents() else { return Ok(Captured::default()) };
    let _lock = run.lock("transcripts")?;
    st_os::dirs::create_private(&run.transcripts())?;
    copy_all(&run.mount().join("home"), guest, &plan.session_id, &run.transcripts(), MAX_BYTES)
}

/// Any file within the home of a run.
pub fn open_in_home(home: &Path, path: &Path) -> io::Result<File> {
    let below = path.strip_prefix(home).map_err(io::Error::other)?;
    let mut names = Vec::from_iter(below.iter().map(|name| name.to_string_lossy().into_owned()));
    let name = names.pop().unwrap_or_default();
    kernel::open_regular(&descend(&File::open(home)?.into(), &names)?, &name)
}

fn copy_all(
    home: &Path,
    guest: &dyn Subagents,
    session: &str,
    to: &Path,
    mut room: u64,
) -> Result<Captured> {
    let home = File::open(home).with_context(|| format!("cannot open {}", home.display()))?.into();
    let places = guest.transcript_places(session);
    let mut captured = Captured::default();
    let mut skip = |what: &str, error: io::Error| {
        if error.kind() != ErrorKind::NotFound {
            captured.skipped.push(format!("{what} was not read: {error}"));
        }
    };
    let mut copy = |dir: &OwnedFd, name: &str, as_name: &str| {
        let target = to.join(as_name);
        room -= copy_one(kernel::open_regular(dir, name)?, &target, room)?;
        io::Result::Ok(target)
    };

    let root = descend(&home, &places.root_dir)
        .and_then(|dir| copy(&dir, &places.root_file, "root.jsonl"));
    captured.root = root.map_err(|error| skip("the root's transcript", error)).ok();
    let children =
        descend(&home, &places.subagents_dir).and_then(|dir| Ok((child_names(guest, &dir)?, dir)));
    match children {
        Err(error) => skip("the subagents' directory", error),
        Ok((names, dir)) => {
            for name in names {
                let copied = copy(&dir, &name, &name).map_err(|error| skip(&name, error));
                captured.children.extend(copied);
            }
        }
    }
    Ok(captured)
}

fn descend(from: &OwnedFd, names: &[String]) -> io::Result<OwnedFd> {
    names.iter().try_fold(from.try_clone()?, |dir, name| open_directory(&dir, name))
}

fn child_names(guest: &dyn Subagents, dir: &OwnedFd) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for (count, entry) in Dir::read_from(dir)?.enumerate() {
        if count == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let name = entry?.file_name().to_string_lossy().into_owned();
        if guest.subagent_of(&name).is_some_and(is_agent_id) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// Someone reading the earlier copy sees all of that one.
fn copy_one(from: File, target: &Path, room: u64) -> io::Result<u64> {
    let length = from.metadata()?.len();
    if length > room {
        return Err(io::Error::other(format!("the transcripts pass {MAX_BYTES} bytes in all")));
    }
    let partial = target.with_extension("partial");
    io::copy(&mut from.take(length), &mut File::create(&partial)?)?;
    fs::rename(partial, target).map(|()| length)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::symlink;

    use rustix::fs::Mode;

    use super::*;
    use crate::guests::claude::Claude;

    struct Mount {
        root: tempfile::TempDir,
        project: PathBuf,
    }

    impl Mount {
        fn new() -> Self {
            let root = tempfile::tempdir().unwrap();
            let project = root.path().join("home/.claude/projects/-home-user-project");
            fs::create_dir_all(project.join("s/subagents")).unwrap();
            fs::create_dir(root.path().join("copies")).unwrap();
            Self { root, project }
        }

        fn capture(&self, room: u64) -> Captured {
            let root = self.root.path();
            copy_all(&root.join("home"), &Claude, "s", &root.join("copies"), room).unwrap()
        }
    }

    #[test]
    fn links_pipes_and_other_sessions_are_not_read() {
        let mount = Mount::new();
        let (children, secret) =
            (mount.project.join("s/subagents"), mount.root.path().join("secret"));
        fs::write(&secret, "secret").unwrap();
        fs::write(mount.project.join("other.jsonl"), "other").unwrap();
        symlink(&secret, mount.project.join("s.jsonl")).unwrap();
        fs::write(children.join("agent-a1.jsonl"), "child").unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, children.join("agent-a2.jsonl"), Mode::RWXU).unwrap();

        let captured = mount.capture(MAX_BYTES);
        assert_eq!((captured.root, captured.children.len()), (None, 1));
        assert_eq!(fs::read_to_string(&captured.children[0]).unwrap(), "child");
        assert_eq!(captured.skipped.len(), 2);
        assert!(captured.skipped.iter().all(|why| why.ends_with("not a regular file")));
    }

    #[test]
    fn a_linked_directory_is_not_entered() {
        let mount = Mount::new();
        fs::write(mount.project.join("s.jsonl"), "outside").unwrap();
        let (inside, outside) =
            (mount.root.path().join("home/.claude"), mount.root.path().join("x"));
        fs::rename(&inside, &outside).unwrap();
        symlink(outside, inside).unwrap();
        let captured = mount.capture(MAX_BYTES);
        assert_eq!((captured.root, captured.skipped.len()), (None, 2));
    }

    #[test]
    fn what_passes_the_limit_is_skipped_and_named() {
        let mount = Mount::new();
        fs::write(mount.project.join("s.jsonl"), "1234").unwrap();
        fs::write(mount.project.join("s/subagents/agent-a1.jsonl"), "1234").unwrap();
        let captured = mount.capture(7);
        assert!(captured.root.is_some() && captured.children.is_empty());
        assert!(captured.skipped[0].starts_with("agent-a1.jsonl was not read"));
    }
}
