//! Drive letters, and the network shares that some of them stand for.

use std::path::{Component, Path, PathBuf, Prefix};

use windows_sys::Win32::Storage::FileSystem::GetDriveTypeW;

use super::files::canonical;
use super::handle::wide;

const DRIVE_REMOTE: u32 = 4;

fn letter_of(path: &Path) -> Option<u8> {
    let Some(Component::Prefix(prefix)) = path.components().next() else { return None };
    let Prefix::Disk(letter) = prefix.kind() else { return None };
    Some(letter)
}

fn root(letter: u8) -> PathBuf {
    format!(r"{}:\", char::from(letter)).into()
}

fn is_remote(letter: u8) -> bool {
    // SAFETY: the path is terminated.
    unsafe { GetDriveTypeW(wide(root(letter)).as_ptr()) == DRIVE_REMOTE }
}

/// Whether it can be looked at without waiting for a network.
pub fn is_local(path: &Path) -> bool {
    letter_of(path).is_some_and(|letter| !is_remote(letter))
}

/// The same path from a drive letter, which a canonical path on a share has lost.
pub fn by_letter(path: &Path) -> Option<PathBuf> {
    if letter_of(path).is_some() {
        return Some(path.into());
    }
    let mut mapped = (b'A'..=b'Z').filter(|letter| is_remote(*letter)).map(root);
    mapped.find_map(|root| Some(root.join(path.strip_prefix(canonical(&root).ok()?).ok()?)))
}
