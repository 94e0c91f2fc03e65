//! News from other threads, for one that waits in a `Poll`.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::descriptors::Descriptor;
use crate::sys::doorbell::Doorbell;

pub struct Mailbox<T>(Arc<(Mutex<Vec<T>>, Doorbell)>);

impl<T> Clone for Mailbox<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Mailbox<T> {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Arc::new((Mutex::default(), Doorbell::new()?))))
    }

    /// Readable for as long as there is mail.
    pub fn doorbell(&self) -> &impl Descriptor {
        &self.0.1
    }

    pub fn unread(&self) -> usize {
        self.mail().len()
    }

    pub fn post(&self, letter: T) {
        self.replace(letter, |_| false);
    }

    /// Takes the place of unread mail that it makes out of date, so that none piles up.
    pub fn replace(&self, letter: T, is_outdated: impl Fn(&T) -> bool) {
        let mut mail = self.mail();
        if mail.is_empty() {
            self.0.1.ring();
        }
        mail.retain(|it| !is_outdated(it));
        mail.push(letter);
    }

    pub fn take(&self) -> Vec<T> {
        let mut mail = self.mail();
        if !mail.is_empty() {
            self.0.1.silence();
        }
        std::mem::take(&mut mail)
    }

    fn mail(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
