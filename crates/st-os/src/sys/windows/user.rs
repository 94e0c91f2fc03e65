//! What the system knows of this user, whatever the environment says.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use windows_sys::Win32::Security::{TOKEN_DUPLICATE, TOKEN_IMPERSONATE, TOKEN_QUERY};
use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use super::handle::{check, text_from, until_nul};
use super::process::variable_name;
use super::security;

pub struct User {
    pub name: OsString,
    pub shell: OsString,
}

/// As the system's own tools take it on their command lines.
pub fn id() -> String {
    security::user().unwrap_or_default().into()
}

pub fn current() -> Option<User> {
    Some(User { name: std::env::var_os("USERNAME")?, shell: default_shell().into() })
}

/// One of Windows' own programs, by a path that nothing on `PATH` can stand in for.
pub fn system_program(name: &str) -> PathBuf {
    // SAFETY: the buffer has the length that is given.
    let found = text_from(|into, room| unsafe { GetSystemDirectoryW(into, room) } != 0);
    PathBuf::from(found.unwrap_or(r"C:\Windows\System32".into())).join(name)
}

/// The PowerShell that comes with Windows.
pub fn windows_powershell() -> PathBuf {
    system_program(r"WindowsPowerShell\v1.0\powershell.exe")
}

/// For a user who has not set `SHELL`: PowerShell 7 if it is installed.
pub fn default_shell() -> &'static OsStr {
    static SHELL: LazyLock<PathBuf> =
        LazyLock::new(|| crate::programs::find("pwsh").unwrap_or_else(windows_powershell));
    SHELL.as_os_str()
}

/// The `sh` of Git for Windows, so that a project's scripts mean the same on every system.
pub fn posix_shell() -> PathBuf {
    let asked = Command::new("git").arg("--exec-path").stdin(Stdio::null()).output();
    let inside = asked.map(|said| PathBuf::from(String::from_utf8_lossy(&said.stdout).trim()));
    let inside = inside.unwrap_or_default();
    let mut places = inside
        .ancestors()
        .flat_map(|dir| [r"bin\sh.exe", r"usr\bin\sh.exe"].map(|sh| dir.join(sh)));
    places.find(|sh| sh.is_absolute() && sh.is_file()).unwrap_or("sh.exe".into())
}

/// The variables that a new window would have. The system keeps them, and no shell need be asked.
pub fn login_variables() -> Option<Vec<(OsString, OsString)>> {
    let token = security::own_token(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE).ok()?;
    let (mut block, mut variables) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: the block is terminated entries up to an empty one, and is freed after the last read.
    unsafe {
        check(CreateEnvironmentBlock(&mut block, token.as_raw_handle(), 0)).ok()?;
        let mut next = block.cast::<u16>().cast_const();
        while let entry @ [_, ..] = until_nul(next) {
            if let Some(equals @ 1..) = entry.iter().position(|unit| *unit == u16::from(b'=')) {
                let [name, value] =
                    [&entry[..equals], &entry[equals + 1..]].map(OsString::from_wide);
                variables.push((variable_name(name), value));
            }
            next = next.add(entry.len() + 1);
        }
        DestroyEnvironmentBlock(block);
    }
    Some(variables)
}
