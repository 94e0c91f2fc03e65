//! The owner's API key or subscription token, kept out of every message.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use subtle::ConstantTimeEq;

use crate::apis::{Api, KeyForm, Provider, TokenForm};
use crate::policy::Policy;

/// A larger file is not a key.
const MAX_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Credential(String);

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

impl Credential {
    pub fn new(secret: String) -> Self {
        Self(secret)
    }

    /// Never looks at the login that the owner's own agent has stored.
    pub fn read(api: &dyn Api, policy: &Policy, file: Option<&Path>) -> Result<Self> {
        Self::read_from(api.provider().key.variable, api, policy, file)
    }

    /// As `read`, for a provider that speaks another's API and has a variable of its own.
    pub fn read_from(
        key_variable: &'static str,
        api: &dyn Api,
        policy: &Policy,
        file: Option<&Path>,
    ) -> Result<Self> {
        let Provider { key, subscription, .. } = api.provider();
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (text, source) = match (policy.subscription, file) {
            (true, file) => {
                let TokenForm { variable: name, made_by, .. } =
                    *subscription.as_ref().context("this provider takes only an API key")?;
                ensure!(
                    file.is_none(),
                    "a subscription token comes only from {name}, not from --credential-file"
                );
                let missing = || format!("set {name}; `{made_by}` makes one");
                (variable(name).with_context(missing)?, name.into())
            }
            (false, Some(file)) => {
                // Someone may pass the key itself in place of a path.
                let name =
                    Some(file.display().to_string()).filter(|name| !name.contains(key.prefix));
                let name = name.unwrap_or_else(|| "the file named by --credential-file".into());
                let bytes = st_os::files::read_bounded(file, MAX_BYTES)
                    .with_context(|| format!("cannot read {name}"))?;
                (String::from_utf8_lossy(&bytes).into_owned(), name)
            }
            (false, None) => {
                let name = key_variable;
                let missing = || format!("no API key: set {name}, or plan with --credential-file");
                (variable(name).with_context(missing)?, name.into())
            }
        };
        let secret = text.trim();
        ensure!(
            !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "{source} must hold the credential alone, on one line"
        );
        if let Some(TokenForm { variable, prefix, .. }) = subscription {
            ensure!(
                policy.subscription || !secret.starts_with(prefix),
                "{source} holds a subscription token; plan with --subscription and set {variable}"
            );
        }
        Ok(Self(secret.into()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// A subscription token goes to the agent as a shell would pass it. An API key never does.
    pub fn agent_variable(&self, api: &dyn Api, policy: &Policy) -> Option<(&'static str, &str)> {
        let token = api.provider().subscription.as_ref().filter(|_| policy.subscription)?;
        Some((token.variable, &self.0))
    }
}

/// The one credential header that the gate accepts, and the one that it sends in its place.
pub(crate) struct CredentialSwap {
    pub name: HeaderName,
    pub outside: HeaderValue,
    inside: String,
    key_header: HeaderName,
    secret: Credential,
}

impl CredentialSwap {
    pub fn new(key: &KeyForm, policy: &Policy, secret: Credential) -> Result<Self> {
        ensure!(!secret.0.is_empty(), "the credential is empty");
        let key_header = HeaderName::try_from(key.header)?;
        let (name, inside, outside) = if policy.subscription {
            let bearer = format!("Bearer {}", secret.0);
            (AUTHORIZATION, bearer.clone(), bearer)
        } else {
            let value = |text| format!("{}{text}", key.scheme);
            (key_header.clone(), value(&policy.placeholder), value(&secret.0))
        };
        let mut outside = HeaderValue::try_from(outside)
            .map_err(|_| anyhow!("the credential is not plain text"))?;
        outside.set_sensitive(true);
        Ok(Self { name, outside, inside, key_header, secret })
    }

    /// Whether the request has this run's credential, and no other beside it.
    pub fn accepts(&self, headers: &HeaderMap) -> bool {
        let is_credential = |name: &HeaderName| *name == self.key_header || *name == AUTHORIZATION;
        let offered = headers.iter().filter(|(name, _)| is_credential(name)).count();
        let is_ours = |value: &HeaderValue| value.as_bytes().ct_eq(self.inside.as_bytes()).into();
        offered == 1 && headers.get(&self.name).is_some_and(is_ours)
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        memchr::memmem::find(bytes, self.secret.0.as_bytes()).is_some()
    }

    /// For an upstream that quotes the credential in its errors.
    pub fn redact(&self, text: &str) -> String {
        text.replace(&self.secret.0, "[credential]")
    }
}
