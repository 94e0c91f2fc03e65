//! The paired devices and open invitations: one file, changed one step at a time and watched.

mod ended;
mod paired;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use tokio::sync::watch;

pub use paired::{Access, Device, Invitation, Paired, PushFailure};

#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    path: PathBuf,
    current: watch::Sender<Arc<Paired>>,
    /// Held during a change. `None` until the file has been read, so that a damaged one is never
    /// overwritten and is tried again once repaired.
    on_disk: Mutex<Option<Paired>>,
}

impl Registry {
    /// Empty until the first `change` or `load`.
    pub fn new(dirs: &Dirs) -> Self {
        Self(Arc::new(Inner {
            path: dirs.state.join("devices.json"),
            current: watch::Sender::default(),
            on_disk: Mutex::default(),
        }))
    }

    pub fn current(&self) -> Arc<Paired> {
        self.0.current.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<Paired>> {
        self.0.current.subscribe()
    }

    /// As `current`, but with anything expired dropped, and an error if the file is unreadable.
    pub async fn load(&self) -> Result<Arc<Paired>> {
        self.withdraw(|_| ()).await?;
        Ok(self.current())
    }

    /// Makes a change that takes effect only once it is on disk.
    pub async fn change<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Paired) -> T + Send + 'static,
    ) -> Result<T> {
        let inner = self.0.clone();
        tokio::task::spawn_blocking(move || inner.apply(edit, false)).await?
    }

    /// Makes a change that takes access away. It takes effect at once, even if it cannot be saved.
    pub async fn withdraw<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Paired) -> T + Send + 'static,
    ) -> Result<T> {
        let inner = self.0.clone();
        tokio::task::spawn_blocking(move || inner.apply(edit, true)).await?
    }
}

impl Inner {
    fn apply<T>(&self, edit: impl FnOnce(&mut Paired) -> T, at_once: bool) -> Result<T> {
        let mut on_disk = self.on_disk.lock().unwrap_or_else(PoisonError::into_inner);
        if on_disk.is_none() {
            let loaded = on_disk.insert(Paired::load(&self.path)?.unwrap_or_default());
            self.publish(loaded);
        }
        let mut next = Paired::clone(&self.current.borrow());
        next.drop_expired(st_os::clock::wall());
        let outcome = edit(&mut next);
        if at_once {
            self.publish(&next);
        }
        if on_disk.as_ref() != Some(&next) {
            next.save(&self.path)?;
            self.publish(&next);
            *on_disk = Some(next);
        }
        Ok(outcome)
    }

    fn publish(&self, next: &Paired) {
        if **self.current.borrow() != *next {
            self.current.send_replace(Arc::new(next.clone()));
        }
    }
}
