//! Users, and the descriptors that say what each may do with a file, a pipe or an event.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
    SDDL_REVISION_1, SE_FILE_OBJECT, SE_KERNEL_OBJECT, SE_OBJECT_TYPE, SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, GetAce, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION, PSID,
    SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERITED, SECURITY_ATTRIBUTES, SetKernelObjectSecurity,
    SetSecurityDescriptorControl, TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TokenIntegrityLevel,
    TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::handle::{check, check_code, own, until_nul, wide};

pub const SYSTEM: &str = "S-1-5-18";
pub const ADMINISTRATORS: &str = "S-1-5-32-544";
const ACCESS_ALLOWED: u8 = 0;

pub fn own_token(access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: this gives a constant.
    token_of(unsafe { GetCurrentProcess() }, access)
}

fn token_of(process: HANDLE, access: u32) -> io::Result<OwnedHandle> {
    let mut token = null_mut();
    // SAFETY: the pointer is to a writable handle, which is then this function's.
    unsafe { check(OpenProcessToken(process, access, &mut token)).and_then(|()| own(token)) }
}

/// `class` must be one whose answer begins with a pointer to a security identifier.
fn identifier_in(token: &OwnedHandle, class: TOKEN_INFORMATION_CLASS) -> io::Result<String> {
    let (mut answer, mut length): ([PSID; 32], _) = ([null_mut(); 32], 0);
    let (into, size) = (answer.as_mut_ptr().cast(), size_of_val(&answer) as u32);
    // SAFETY: the buffer is writable for `size` bytes, and the identifier is put within it.
    unsafe {
        check(GetTokenInformation(token.as_raw_handle(), class, into, size, &mut length))?;
        identifier_text(answer[0])
    }
}

/// # Safety
/// `identifier` must point to a security identifier.
unsafe fn identifier_text(identifier: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call gives terminated text, which is freed after it has been copied.
    unsafe {
        check(ConvertSidToStringSidW(identifier, &mut text))?;
        let copy = String::from_utf16_lossy(until_nul(text));
        LocalFree(text.cast());
        Ok(copy)
    }
}

pub fn user_of(process: &OwnedHandle) -> io::Result<String> {
    identifier_in(&token_of(process.as_raw_handle(), TOKEN_QUERY)?, TokenUser)
}

/// This user's security identifier, such as `S-1-5-21-…-1001`.
pub fn user() -> io::Result<&'static str> {
    static USER: LazyLock<Option<String>> =
        LazyLock::new(|| identifier_in(&own_token(TOKEN_QUERY).ok()?, TokenUser).ok());
    USER.as_deref().ok_or_else(|| io::Error::other("Windows does not say who this user is"))
}

/// An owner and an access control list.
pub struct Security(*mut c_void);

// SAFETY: the memory is this value's alone, and is changed only through `&mut self`.
unsafe impl Send for Security {}
// SAFETY: as above.
unsafe impl Sync for Security {}

impl Security {
    /// For a file, or for a directory and all that is made in it. As with root on other systems,
    /// nothing is gained by shutting out those who can take ownership.
    pub fn private(is_directory: bool) -> io::Result<Self> {
        let (user, inherited) = (user()?, if is_directory { "OICI" } else { "" });
        let entries =
            [user, SYSTEM, ADMINISTRATORS].map(|who| format!("(A;{inherited};FA;;;{who})"));
        Self::parse(&format!("O:{user}D:P{}", entries.concat()))
    }

    /// For a pipe or an event. The label keeps an ordinary program from driving an elevated st.
    pub fn for_this_user() -> io::Result<Self> {
        Self::labelled(&[user()?])
    }

    /// By default an elevated process is closed to its user's other logins, which would take it for
    /// dead. With the label they can only see it, wait for it and end it, as its own login can.
    pub fn for_process() -> io::Result<Self> {
        Self::labelled(&[user()?, SYSTEM, ADMINISTRATORS])
    }

    fn labelled(admitted: &[&str]) -> io::Result<Self> {
        let level = identifier_in(&own_token(TOKEN_QUERY)?, TokenIntegrityLevel)?;
        let entries = String::from_iter(admitted.iter().map(|who| format!("(A;;GA;;;{who})")));
        Self::parse(&format!("O:{}D:P{entries}S:(ML;;NWNR;;;{level})", user()?))
    }

    fn parse(text: &str) -> io::Result<Self> {
        let (text, mut parsed) = (wide(text), null_mut());
        // SAFETY: the text is terminated, and the result is freed on drop.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut parsed,
                null_mut(),
            )
        })?;
        Ok(Self(parsed))
    }

    /// Of an open file or directory.
    pub fn of(file: &impl AsRawHandle) -> io::Result<Self> {
        Self::read(file, SE_FILE_OBJECT)
    }

    pub fn of_pipe(pipe: &impl AsRawHandle) -> io::Result<Self> {
        Self::read(pipe, SE_KERNEL_OBJECT)
    }

    fn read(file: &impl AsRawHandle, kind: SE_OBJECT_TYPE) -> io::Result<Self> {
        let (file, mut found) = (file.as_raw_handle(), null_mut());
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        let (no_identifier, no_list) = (null_mut(), null_mut());
        // SAFETY: only the whole is asked for, and that is freed on drop.
        check_code(unsafe {
            GetSecurityInfo(
                file,
                kind,
                parts,
                no_identifier,
                no_identifier,
                no_list,
                no_list,
                &mut found,
            )
        })?;
        Ok(Self(found))
    }

    /// Valid for as long as `self` is.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: self.0, bInheritHandle: 0 }
    }

    fn owner_identifier(&self) -> PSID {
        let mut owner = null_mut();
        // SAFETY: the descriptor is valid, and both other pointers are to writable values.
        unsafe { GetSecurityDescriptorOwner(self.0, &mut owner, &mut 0) };
        owner
    }

    /// `None` on a file system that keeps no owners.
    pub fn owner(&self) -> Option<String> {
        let owner = Some(self.owner_identifier()).filter(|owner| !owner.is_null())?;
        // SAFETY: it points into the descriptor.
        unsafe { identifier_text(owner) }.ok()
    }

    /// Null when everyone may do everything.
    fn list(&self) -> *mut ACL {
        let mut list = null_mut();
        // SAFETY: the descriptor is valid, and the other pointers are to writable values.
        unsafe { GetSecurityDescriptorDacl(self.0, &mut 0, &mut list, &mut 0) };
        list
    }

    /// Whether it allows nothing to anyone but these.
    pub fn admits_only(&self, these: &[&str]) -> bool {
        let list = self.list();
        let is_fine = |index: u16| {
            let mut entry = null_mut();
            // SAFETY: the index is within the list. An entry begins with its type, and one that
            // allows access ends with an identifier.
            unsafe {
                GetAce(list, index.into(), &mut entry) != 0 && {
                    let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                    (*entry).Header.AceType != ACCESS_ALLOWED
                        || identifier_text((&raw mut (*entry).SidStart).cast())
                            .is_ok_and(|who| these.contains(&who.as_str()))
                }
            }
        };
        // SAFETY: a list that is not null is within the descriptor.
        unsafe { list.as_ref() }.is_some_and(|list| (0..list.AceCount).all(is_fine))
    }

    /// Gives `dir` this list and nothing of its parent's, and passes it on to what is in there.
    pub fn give_list_to_tree(&self, dir: &impl AsRawHandle) -> io::Result<()> {
        let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        Self::set(dir, parts, null_mut(), self.list())
    }

    /// Gives `file` exactly this list. `SetSecurityInfo` would add its directory's entries, which a
    /// file that was moved there does not have.
    pub fn give_list_to(&mut self, file: &impl AsRawHandle) -> io::Result<()> {
        const KEEP_MARK: u16 = SE_DACL_AUTO_INHERIT_REQ;
        let mut control = 0;
        // SAFETY: the descriptor is valid and not shared, the file is open, and the other pointers
        // are to writable numbers.
        unsafe {
            check(GetSecurityDescriptorControl(self.0, &mut control, &mut 0))?;
            if control & SE_DACL_AUTO_INHERITED != 0 {
                check(SetSecurityDescriptorControl(self.0, KEEP_MARK, KEEP_MARK))?;
            }
            check(SetKernelObjectSecurity(file.as_raw_handle(), DACL_SECURITY_INFORMATION, self.0))
        }
    }

    pub fn give_owner_to(&self, file: &impl AsRawHandle) -> io::Result<()> {
        Self::set(file, OWNER_SECURITY_INFORMATION, self.owner_identifier(), null())
    }

    fn set(file: &impl AsRawHandle, parts: u32, owner: PSID, list: *const ACL) -> io::Result<()> {
        // SAFETY: each pointer is null, or into the caller's descriptor.
        check_code(unsafe {
            SetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                parts,
                owner,
                null_mut(),
                list,
                null(),
            )
        })
    }
}

impl Drop for Security {
    fn drop(&mut self) {
        // SAFETY: both calls that make one say to free it so.
        unsafe { LocalFree(self.0) };
    }
}
