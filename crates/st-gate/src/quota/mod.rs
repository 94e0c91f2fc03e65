//! The admission barrier that all runs on one subscription share, through files.
//!
//! A credential is known by its hash until a reply names its organisation. From then on it uses
//! that organisation's reading, whichever run or token fetched it.

mod reading;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_core::run::{LimitKind, Quota, QuotaReading};
use st_core::time::Timestamp;
use st_os::files::{Durability, Lock};
use st_os::stored::Stored;

pub use self::reading::Terms;
use crate::apis::Reading;
use crate::ledger::Refusal;

/// The organisation that a credential's first reading named.
#[derive(Serialize, Deserialize)]
struct Binding {
    organization: String,
}

impl Stored for Binding {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
}

#[derive(Default, Serialize, Deserialize)]
struct Account {
    reading: Option<QuotaReading>,
    fault: Option<Fault>,
    /// Readings whose verdict is on one model, which has a window of its own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    models: BTreeMap<String, QuotaReading>,
}

/// A reply that should have held a reading. It closes the other runs' gates while it is recent.
#[derive(Serialize, Deserialize)]
struct Fault {
    at: Timestamp,
    reason: String,
}

impl Stored for Account {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
    const DURABILITY: Durability = Durability::Cached;
}

pub enum Pass {
    Open,
    /// There is no fresh reading and this request fetches one. The rest wait while the lock lives.
    Fetch(Lock),
    Wait,
    Closed(Refusal),
}

/// Every method may block on the disk.
#[derive(Clone)]
pub struct Barrier {
    dir: PathBuf,
    upstream: String,
    credential: String,
}

impl Barrier {
    pub fn new(dir: &Path, upstream: &str, credential: &str) -> Result<Self> {
        st_os::dirs::create_private(dir)?;
        let credential = sha256(format!("st credential\n{upstream}\n{credential}"));
        Ok(Self { dir: dir.into(), upstream: upstream.into(), credential })
    }

    pub fn pass(&self, model: &str, terms: Terms, now: impl Fn() -> Timestamp) -> Result<Pass> {
        if let Some(pass) = self.judge(model, terms, &now)? {
            return Ok(pass);
        }
        let path = self.account_file()?.with_extension("fetch");
        let lock =
            Lock::try_take(&path).with_context(|| format!("cannot lock {}", path.display()))?;
        let Some(lock) = lock else { return Ok(Pass::Wait) };
        // The last holder may have stored its reading since the first look.
        Ok(self.judge(model, terms, &now)?.unwrap_or(Pass::Fetch(lock)))
    }

    /// `None` without a fresh reading.
    fn judge(
        &self,
        model: &str,
        terms: Terms,
        now: impl Fn() -> Timestamp,
    ) -> Result<Option<Pass>> {
        let account = Account::load(&self.account_file()?)?.unwrap_or_default();
        let now = now();
        if let Some(fault) = account.fault.filter(|fault| reading::is_recent(fault.at, now)) {
            return Ok(Some(Pass::Closed(unreadable(&fault.reason))));
        }
        if let Some(own) = account.models.get(model) {
            match terms.objection(own, now) {
                Some(refusal) => {
                    let reason = format!("for the model {model}, {}", refusal.reason);
                    return Ok(Some(Pass::Closed(Refusal { reason, ..refusal })));
                }
                None if !reading::is_fresh(own, now) => return Ok(None),
                None => {}
            }
        }
        Ok(account.reading.and_then(|reading| match terms.objection(&reading, now) {
            Some(refusal) => Some(Pass::Closed(refusal)),
            None => reading::is_fresh(&reading, now).then_some(Pass::Open),
        }))
    }

    /// Takes in the reading from a reply to a request sent at `sent`, or why it had none.
    pub fn learn(
        &self,
        model: &str,
        read: Result<Reading, String>,
        sent: Timestamp,
        now: Timestamp,
    ) -> Result<Quota> {
        let _lock = self.lock()?;
        let bound = Binding::load(&self.binding_file())?.map(|binding| binding.organization);
        let is_for_model = read.as_ref().is_ok_and(|read| read.is_for_model);
        let parsed = read.and_then(|Reading { quota: new, .. }| match &bound {
            Some(organization) if new.organization != *organization => Err(format!(
                "the provider's reply is for organisation {}, but this credential belongs to {organization}",
                new.organization
            )),
            _ => Ok(new),
        });
        let named = parsed.as_ref().ok().map(|new| new.organization.clone());
        let path = self.file_of(bound.as_deref().or(named.as_deref()));
        let mut account = Account::load(&path)?.unwrap_or_default();
        let quota = match parsed {
            Ok(new) if is_for_model => {
                let ordinary = QuotaReading {
                    ordinary_usage: true,
                    overage: false,
                    resets: None,
                    ..new.clone()
                };
                account.reading = Some(ordinary.clone());
                account.models.insert(model.into(), new);
                Quota::Read(ordinary)
            }
            Ok(new) => {
                account.models.retain(|closed, old| closed != model || old.at >= sent);
                // A reply that came after this one may have reached the lock before it.
                let meanwhile = sent..=now.plus(reading::FRESH_FOR);
                let overlapping = account.reading.filter(|old| meanwhile.contains(&old.at));
                account.reading =
                    Some(overlapping.map_or(new.clone(), |old| reading::worse(&old, &new)));
                Quota::Read(new)
            }
            Err(reason) => {
                account.fault = Some(Fault { at: now, reason: reason.clone() });
                Quota::Unknown { reason }
            }
        };
        account.save(&path)?;
        // Last, or another run would follow it to an account with no reading, and fetch one too.
        if let (None, Some(organization)) = (bound, named) {
            Binding { organization }.save(&self.binding_file())?;
        }
        Ok(quota)
    }

    /// Drops what is known of the account's quota, though not whose the credential is.
    pub fn forget(&self) -> Result<()> {
        let _lock = self.lock()?;
        Account::default().save(&self.account_file()?)
    }

    fn lock(&self) -> Result<Lock> {
        let path = self.dir.join("lock");
        Lock::wait(&path).with_context(|| format!("cannot lock {}", path.display()))
    }

    fn binding_file(&self) -> PathBuf {
        self.dir.join(format!("credential-{}.json", self.credential))
    }

    fn account_file(&self) -> Result<PathBuf> {
        let bound = Binding::load(&self.binding_file())?.map(|binding| binding.organization);
        Ok(self.file_of(bound.as_deref()))
    }

    fn file_of(&self, organization: Option<&str>) -> PathBuf {
        let key = match organization {
            Some(organization) => sha256(format!("{}\n{organization}", self.upstream)),
            None => self.credential.clone(),
        };
        self.dir.join(format!("account-{key}.json"))
    }
}

pub fn unreadable(reason: &str) -> Refusal {
    Refusal::at_limit(LimitKind::Quota, format!("the account's quota is unknown: {reason}"), None)
}

/// Only removing the limit cures it, which a need above 100% says.
pub fn unkeepable(why: &str) -> Refusal {
    Refusal::at_limit(LimitKind::Quota, format!("--max-quota cannot be kept: {why}"), Some(101.0))
}
