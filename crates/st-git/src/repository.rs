//! Repositories of st's own.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::command::{Author, owners_git, plain_git};

/// Makes `dir` a repository, with all that is in it as its one commit.
pub fn from_files(dir: &Path, author: Author) -> Result<()> {
    let git = || plain_git(dir).with(|git| git.envs(author.variables()));
    git().args(["init", "--quiet", "--template="]).text()?;
    git().args(["add", "--all", "--force"]).text()?;
    git().args(["commit", "--quiet", "--message", "Start"]).text().map(drop)
}

/// Whether `source` is a partial clone, which lacks some of its history. It fails if even `commit`
/// is not all there. Nothing is fetched.
pub fn is_partial(source: &Path, commit: &str) -> Result<bool> {
    let signs = r"^(extensions\.partialclone|remote\..*\.promisor)$";
    if owners_git(source).args(["config", "--get-regexp", signs]).text().is_err() {
        return Ok(false);
    }
    let list = ["rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", commit];
    let missing = owners_git(source).args(list).text()?.lines().count();
    ensure!(
        missing == 0,
        "{} is a partial clone that lacks {missing} files or directories of its last commit; \
         `git archive HEAD >/dev/null` fetches them",
        source.display()
    );
    Ok(true)
}

/// Makes the bare repository `copy`, with the history of `commit` in `source` as its one `branch`.
/// No other branch, stash, remote or setting is copied. Without `ancestors`, only that commit is.
pub fn copy_history(
    source: &Path,
    commit: &str,
    ancestors: bool,
    copy: &Path,
    branch: &str,
) -> Result<()> {
    let format = if commit.len() == 64 { "sha256" } else { "sha1" };
    fs::create_dir(copy)?;
    plain_git(copy)
        .args(["init", "--quiet", "--bare", "--template=", "--object-format", format])
        .args(["--initial-branch", branch])
        .text()?;
    let reference = format!("refs/heads/{branch}");
    let ask = ["rev-parse", "--is-shallow-repository", "--git-path", "objects"];
    let copied = match owners_git(source).args(ask).text()?.split_once('\n') {
        Some(("false", objects)) if ancestors => pack(source, &source.join(objects), commit, copy)
            .and_then(|()| plain_git(copy).args(["update-ref", &reference, commit]).text()),
        _ => owners_git(copy)
            .args(["--git-dir=.", "-c", "protocol.file.allow=always", "-c", "fetch.unpackLimit=1"])
            .args(["fetch", "--quiet", "--no-tags"])
            .arg(if ancestors { "--update-shallow" } else { "--depth=1" })
            .arg("--")
            .arg(source)
            .arg(format!("{commit}:{reference}"))
            .text(),
    };
    copied.map(drop).with_context(|| format!("cannot copy the history of {}", source.display()))
}

/// Writes a pack straight into `copy`. A fetch would also look for new deltas, and then unpack
/// every object to index it.
fn pack(source: &Path, objects: &Path, commit: &str, copy: &Path) -> Result<()> {
    let alternates = copy.join("objects/info/alternates");
    fs::write(&alternates, [objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    owners_git(source)
        .env("GIT_OBJECT_DIRECTORY", copy.join("objects"))
        .args(["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--window=0"])
        .arg("--compression=1")
        .arg(copy.join("objects/pack/pack"))
        .input(format!("{commit}\n"))
        .text()?;
    Ok(fs::remove_file(alternates)?)
}

/// The files under `dir` in `commit`, by their paths from there. None if there is no such directory.
/// A link is followed as by `read_file`.
pub fn list_files(repository: &Path, commit: &str, dir: &str) -> Result<Vec<String>> {
    let found = look_up(repository, commit, dir)?;
    let [tree, "tree", _] = found.split(' ').collect::<Vec<_>>()[..] else { return Ok(Vec::new()) };
    let listed = plain_git(repository).args(["ls-tree", "-r", "-z", "--name-only", tree]).text()?;
    Ok(listed.split_terminator('\0').map(str::to_owned).collect())
}

/// The id, kind and size of what `path` leads to.
fn look_up(repository: &Path, commit: &str, path: &str) -> Result<String> {
    let ask = plain_git(repository).args(["cat-file", "--batch-check", "--follow-symlinks"]);
    ask.input(format!("{commit}:{path}\n")).text()
}

/// The file `name` of `commit`. A link is followed only to another file of that commit.
pub fn read_file(
    repository: &Path,
    commit: &str,
    name: &str,
    max_bytes: u64,
) -> Result<Option<Vec<u8>>> {
    let found = look_up(repository, commit, name)?;
    let [blob, "blob", size] = found.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
    ensure!(
        size.parse::<u64>()? <= max_bytes,
        "the repository's {name} is larger than {max_bytes} bytes; shorten it"
    );
    plain_git(repository).args(["cat-file", "blob", blob]).bytes().map(Some)
}
