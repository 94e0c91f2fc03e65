//! What is where in a run's directory. The sandbox can write under `mount/` and nowhere else.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use st_core::text::one_line;
use st_os::dirs::{Dirs, create_private};
use st_os::files::Lock;
use st_os::subprocess::Subprocess;

const ID_LENGTH: usize = 6;
const RESERVE_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug)]
pub struct RunDir {
    id: String,
    path: PathBuf,
    dirs: Dirs,
}

impl RunDir {
    pub fn create(dirs: &Dirs) -> Result<Self> {
        create_private(&dirs.state.join("runs"))?;
        let run = Self::named(dirs, st_os::random::name::<ID_LENGTH>()?);
        DirBuilder::new()
            .mode(0o700)
            .create(&run.path)
            .with_context(|| format!("cannot create {}", run.path.display()))?;
        Ok(run)
    }

    pub fn open(dirs: &Dirs, id: &str) -> Result<Self> {
        let run = Self::named(dirs, id.to_owned());
        ensure!(
            is_id(id) && run.path.is_dir(),
            "there is no run \"{}\"; `st run ls` lists them",
            one_line(id)
        );
        Ok(run)
    }

    /// Every run, oldest first.
    pub fn all(dirs: &Dirs) -> Vec<Self> {
        let entries = fs::read_dir(dirs.state.join("runs")).into_iter().flatten().flatten();
        let mut runs: Vec<Self> = entries
            .filter_map(|entry| Self::open(dirs, entry.file_name().to_str()?).ok())
            .collect();
        runs.sort_by_cached_key(|run| {
            fs::metadata(run.plan_file()).and_then(|m| m.modified()).ok()
        });
        runs
    }

    fn named(dirs: &Dirs, id: String) -> Self {
        Self { path: dirs.state.join("runs").join(&id), id, dirs: dirs.clone() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn dirs(&self) -> &Dirs {
        &self.dirs
    }

    pub fn plan_file(&self) -> PathBuf {
        self.path.join("plan.json")
    }

    /// Files that the sandbox reads and cannot change.
    pub fn etc(&self) -> PathBuf {
        self.path.join("etc")
    }

    /// Each directory directly in here is mounted writable, so trust nothing below them.
    pub fn mount(&self) -> PathBuf {
        self.path.join("mount")
    }

    /// The sandbox's only ways out.
    pub fn sockets(&self) -> PathBuf {
        self.path.join("sockets")
    }

    /// The gate's own files, the ledger among them.
    pub fn gate(&self) -> PathBuf {
        self.path.join("gate")
    }

    pub fn hooks(&self) -> PathBuf {
        self.path.join("hooks.jsonl")
    }

    pub fn transcripts(&self) -> PathBuf {
        self.path.join("transcripts")
    }

    pub fn proxy_log(&self) -> PathBuf {
        self.path.join("proxy.jsonl")
    }

    /// A bare repository with the commit that the run began from and the work that came back.
    pub fn vault(&self) -> PathBuf {
        self.path.join("vault.git")
    }

    pub fn launch_file(&self) -> PathBuf {
        self.path.join("launch.json")
    }

    pub fn receipt_file(&self) -> PathBuf {
        self.path.join("stop.json")
    }

    pub fn inventory_file(&self) -> PathBuf {
        self.path.join("agents.json")
    }

    /// Sets room aside, so that a run that fills the disk still gets its receipt and its work out.
    /// A disk that has none to spare is no reason not to start.
    pub(crate) fn reserve_room(&self) {
        let _ = fs::File::create(self.path.join("reserve")).map(|file| {
            rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, RESERVE_BYTES)
        });
    }

    pub(crate) fn release_room(&self) {
        let _ = fs::remove_file(self.path.join("reserve"));
    }

    pub(crate) fn lock(&self, name: &str) -> Result<Lock> {
        let path = self.path.join(name).with_extension("lock");
        Lock::wait(&path).with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Deletes the run with all that is in it. Its sandbox must not be running.
    pub fn delete(self) -> Result<()> {
        // The sandbox may have left directories that are unreadable or nested without end. These
        // two programs cope with both and follow no link.
        let mount = self.mount();
        let remove = || Subprocess::new("rm").args(["-rf", "--"]).arg(&mount).text();
        if remove().is_err() {
            let _ = Subprocess::new("chmod").args(["-R", "u+rwX", "--"]).arg(&mount).text();
            remove()?;
        }
        if let Err(error) = fs::remove_dir_all(&self.path) {
            bail!("cannot remove {}: {error}", self.path.display());
        }
        Ok(())
    }
}

fn is_id(id: &str) -> bool {
    id.parse::<st_core::ids::TerminalId>().is_ok()
}
