//! Making a worktree: its branch, its copies of ignored files and its set-up.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use st_core::review::Project;
use st_core::text::one_line;
use st_git::Repo;
use st_git::working_tree::WorkingTree;
use st_os::dirs::Dirs;
use st_os::files::Lock;
use st_term::environment::Environment;
use st_term::record::Record;

use crate::project::{Approval, Settings};
use crate::start;
use crate::worktree::{Worktree, slug};

/// Inside the repository, because most agents extend their trust of a folder to what is in it.
const PLACE: &str = ".st/worktrees";
const MAX_COPIES: usize = 1000;
const MAX_COPIED_BYTES: u64 = 256 << 20;
/// For a set-up command that nobody is there to interrupt.
const UNWATCHED_SETUP: Duration = Duration::from_secs(900);
const SETUP_POLL: Duration = Duration::from_millis(50);
/// How much of the end of a failed set-up's output is shown.
const SETUP_TAIL_BYTES: u64 = 1000;
const MAX_TITLE_CHARS: usize = 72;
const WORDS_IN_NAME: usize = 4;

/// The working tree that a worktree is about to be made from.
pub struct Source {
    repo: Repo,
    /// The main checkout. Inside another worktree, this one would be deleted along with that.
    repository: PathBuf,
    /// Where in it the user is.
    below: PathBuf,
    settings: Settings,
}

pub(crate) struct Wanted<'a> {
    pub name: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub base: Option<&'a str>,
    pub prompt: Option<&'a str>,
    /// Tells apart the names of worktrees that have the same prompt.
    pub program: Option<&'a str>,
    pub environment: &'a Environment,
    pub is_watched: bool,
}

pub(crate) struct Made {
    pub worktree: Worktree,
    /// Where its terminal starts.
    pub cwd: PathBuf,
    pub notes: Vec<String>,
}

impl Source {
    pub fn around(dirs: &Dirs, dir: &Path) -> Result<Self> {
        let dir = st_os::files::canonical(dir)
            .with_context(|| format!("cannot find {}", dir.display()))?;
        let repo = start::trusted_repo(dirs, &dir)?.with_context(|| {
            format!("{} is not in a git repository, so it can have no worktree", dir.display())
        })?;
        ensure!(
            repo.commit("HEAD").is_some(),
            "the repository at {} has no commit to begin a worktree from; make one first",
            repo.top.display()
        );
        let own = Worktree::all(dirs).0.into_iter().find(|it| it.path == repo.top);
        // A bare repository has none.
        let main = repo.worktrees()?.into_iter().next().map(|main| main.path);
        let main = main.filter(|main| main.join(".git").exists());
        Ok(Self {
            repository: own.map(|own| own.repository).or(main).unwrap_or_else(|| repo.top.clone()),
            below: dir.strip_prefix(&repo.top).unwrap_or(Path::new("")).into(),
            settings: Settings::of(&repo.top)?,
            repo,
        })
    }

    pub fn project(&self, dirs: &Dirs) -> Project {
        Project {
            branch: self.repo.branch(),
            setup: self.settings.setup.clone(),
            approved: self.is_approved(dirs),
        }
    }

    /// `seen` is the text that the user agreed to.
    pub(crate) fn approve(&self, dirs: &Dirs, seen: &str) -> Result<()> {
        let approval = self.approval().filter(|approval| approval.setup == seen.trim());
        approval.context("that is not the set-up command in .st.toml; read it again")?.give(dirs)
    }

    fn is_approved(&self, dirs: &Dirs) -> bool {
        self.approval().is_some_and(|approval| approval.is_given(dirs))
    }

    fn approval(&self) -> Option<Approval> {
        Some(Approval { repository: self.repository.clone(), setup: self.settings.setup.clone()? })
    }

    /// If it fails, nothing is left of the worktree.
    pub(crate) fn create(&self, dirs: &Dirs, wanted: &Wanted) -> Result<Made> {
        let worktree = self.add(dirs, wanted)?;
        let mut notes = self.settings.notes.clone();
        let filled =
            self.copy(&worktree.path, &mut notes).and_then(|()| match &self.settings.setup {
                Some(setup) if self.is_approved(dirs) => set_up(setup, &worktree.path, wanted),
                Some(_) => {
                    notes.push(
                        "the set-up command in .st.toml is not approved, so it did not run".into(),
                    );
                    Ok(())
                }
                None => Ok(()),
            });
        filled.inspect_err(|_| undo(dirs, &worktree))?;
        let source = WorkingTree { path: self.repo.top.clone(), head: String::new() };
        if wanted.base.is_none() && source.status().is_ok_and(|status| !status.is_clean) {
            notes.push("it begins from the last commit, without your uncommitted changes".into());
        }
        if worktree.target.is_none() {
            notes.push("you are on no branch, so st merge will have none to merge it into".into());
        }
        let cwd = Some(worktree.path.join(&self.below)).filter(|cwd| cwd.is_dir());
        Ok(Made { cwd: cwd.unwrap_or_else(|| worktree.path.clone()), worktree, notes })
    }

    fn add(&self, dirs: &Dirs, wanted: &Wanted) -> Result<Worktree> {
        let repo = self.repo.clone().with_variables(&wanted.environment.variables);
        let revision = wanted.base.unwrap_or("HEAD");
        let base = repo.commit(revision).with_context(|| {
            format!(
                "{revision:?} names no commit in {}; give a branch, a tag or a commit",
                repo.top.display()
            )
        })?;
        let named_branch = wanted.base.filter(|name| repo.tip(name).is_some());
        let target = named_branch.map(str::to_owned).or_else(|| repo.branch());
        if let Some(branch) = wanted.branch {
            ensure!(
                repo.is_branch_name(branch),
                "git does not allow {branch:?} as a branch's name"
            );
            ensure!(
                repo.tip(branch).is_none(),
                "the branch {branch} exists; choose a new name, and give --base {branch} to begin from it"
            );
        }
        st_os::dirs::create_private(&Worktree::all_dir(dirs))?;
        let _naming = Lock::wait(&Worktree::all_dir(dirs).join("names.lock"))?;
        let place = self.make_place()?;
        let (name, branch) = self.choose_names(dirs, wanted, &place)?;
        let first_line = wanted.prompt.and_then(|prompt| prompt.trim().lines().next());
        let worktree = Worktree {
            path: place.join(&name),
            repository: self.repository.clone(),
            title: first_line.unwrap_or(&name).chars().take(MAX_TITLE_CHARS).collect(),
            terminal: None,
            name,
            branch,
            base,
            merges: Vec::new(),
            target,
        };
        // The record comes first, so that an interrupted checkout can be found and discarded.
        worktree.store(dirs)?;
        let added = repo.add_worktree(&worktree.path, &worktree.branch, &worktree.base);
        added.inspect_err(|_| drop(worktree.forget(dirs))).context("cannot make the worktree")?;
        Ok(worktree)
    }

    fn make_place(&self) -> Result<PathBuf> {
        let place = self.repository.join(PLACE);
        if let Some(link) = place.ancestors().take(2).find(|part| part.is_symlink()) {
            bail!("{} is a link, and could lead anywhere; remove it", link.display());
        }
        fs::create_dir_all(&place).with_context(|| format!("cannot make {}", place.display()))?;
        if let Ok(mut ignore) = File::create_new(place.join(".gitignore")) {
            io::Write::write_all(&mut ignore, b"/*\n")?;
        }
        // `git clean -x` deletes that file.
        self.repo.exclude(&format!("/{PLACE}/"))?;
        Ok(place)
    }

    /// The worktree's name and its branch's.
    fn choose_names(&self, dirs: &Dirs, wanted: &Wanted, place: &Path) -> Result<(String, String)> {
        let words = slug(wanted.prompt.unwrap_or_default());
        let words = words.split('-').take(WORDS_IN_NAME).collect::<Vec<_>>().join("-");
        let ideas = [wanted.name, wanted.branch, Some(words.as_str()), wanted.program];
        let stem = ideas.into_iter().flatten().map(slug).find(|stem| !stem.is_empty());
        let stem = stem.unwrap_or("task".into());
        // git cannot keep a branch `st` and also branches under `st/`.
        let prefix = if self.repo.tip("st").is_some() { "st-" } else { "st/" };
        let terminals = Record::live(dirs);
        let is_used = |name: &str| Worktree::all_dir(dirs).join(name).exists();
        ensure!(
            wanted.name.is_none() || !is_used(&stem),
            "a worktree is already called {stem}; choose another name, or run st discard {stem}"
        );
        let by_program = wanted.program.filter(|_| stem == words).map(slug);
        let others = by_program.into_iter().chain((2..).map(|number: u32| number.to_string()));
        let names = [stem.clone()].into_iter().chain(others.map(|end| format!("{stem}-{end}")));
        let mut free = names.filter_map(|name| {
            let branch = wanted.branch.map_or(format!("{prefix}{name}"), str::to_owned);
            let is_taken = is_used(&name)
                || fs::symlink_metadata(place.join(&name)).is_ok()
                || terminals.iter().any(|terminal| terminal.answers_to(&name))
                || wanted.branch.is_none() && self.repo.tip(&branch).is_some();
            (!is_taken).then_some((name, branch))
        });
        free.next().context("no name is free")
    }

    fn copy(&self, worktree: &Path, notes: &mut Vec<String>) -> Result<()> {
        let mut files = BTreeSet::new();
        for glob in &self.settings.copy {
            let found = self.repo.ignored_files(glob)?;
            if found.is_empty() {
                notes.push(format!("{glob:?} in .st.toml matches no ignored file"));
            }
            files.extend(found.into_iter().filter(|file| !file.starts_with(PLACE)));
        }
        let too_much = "copy in .st.toml matches over 1,000 files or 256 MiB; let setup make them";
        ensure!(files.len() <= MAX_COPIES, too_much);
        let mut bytes = 0;
        for file in files {
            let from = st_os::files::canonical(self.repo.top.join(&file)).ok();
            let from = from.filter(|from| from.starts_with(&self.repo.top) && from.is_file());
            let to = worktree.join(&file);
            let has_link = file.ancestors().any(|part| worktree.join(part).is_symlink());
            let Some(from) = from.filter(|_| !has_link && !to.exists()) else {
                let why = "it is no file inside the repository, or the worktree has that path";
                notes.push(format!("{file:?} was not copied: {why}"));
                continue;
            };
            bytes += fs::metadata(&from)?.len();
            ensure!(bytes <= MAX_COPIED_BYTES, too_much);
            let copied =
                to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
            copied.with_context(|| format!("cannot copy {file:?}"))?;
        }
        Ok(())
    }
}

impl Made {
    /// Records the worktree's terminal, or removes the worktree if that could not start.
    pub fn opened(&mut self, dirs: &Dirs, started: Result<Record>) -> Result<Record> {
        let record = started.inspect_err(|_| undo(dirs, &self.worktree))?;
        self.worktree.terminal = Some(record.id.clone());
        self.worktree.store(dirs).map(|()| record)
    }
}

/// Only for a worktree in which nobody has worked. If git cannot remove it, it stays on record.
fn undo(dirs: &Dirs, worktree: &Worktree) {
    if let Ok(repository) = worktree.open_repository()
        && repository.remove_worktree(&worktree.path).is_ok()
    {
        repository.delete_branch(&worktree.branch);
        let _ = worktree.forget(dirs);
    }
}

fn set_up(setup: &str, dir: &Path, wanted: &Wanted) -> Result<()> {
    let shell = st_os::user::posix_shell();
    let (mut command, missing) =
        (Command::new(&shell), || format!("cannot run {}", shell.display()));
    wanted.environment.apply(&mut command);
    command.args(["-e", "-c", "--", setup]).current_dir(dir).env("PWD", dir).stdin(Stdio::null());
    let failed = "so the worktree was removed; correct it in .st.toml";
    if wanted.is_watched {
        let status = command.stdout(io::stderr()).status().with_context(missing)?;
        ensure!(status.success(), "the set-up command ended with {status}, {failed}");
        return Ok(());
    }
    let mut log = tempfile::tempfile()?;
    st_os::spawn::without_terminal(command.stdout(log.try_clone()?).stderr(log.try_clone()?));
    let (mut child, started) = (command.spawn().with_context(missing)?, Instant::now());
    while child.try_wait()?.is_none() && started.elapsed() < UNWATCHED_SETUP {
        std::thread::sleep(SETUP_POLL);
    }
    if child.try_wait()?.is_none() {
        st_os::process::kill_group(&child)?;
        child.wait()?;
        bail!("the set-up command took over 15 minutes, {failed}");
    }
    let (status, mut said) = (child.wait()?, Vec::new());
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(SETUP_TAIL_BYTES)))?;
    log.take(SETUP_TAIL_BYTES).read_to_end(&mut said)?;
    let said = one_line(String::from_utf8_lossy(&said).trim());
    ensure!(status.success(), "the set-up command ended with {status}, {failed}. It said: {said}");
    Ok(())
}
