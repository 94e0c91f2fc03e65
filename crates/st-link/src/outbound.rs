//! The proxy and the roots that this machine's owner has chosen.

use std::sync::OnceLock;

use anyhow::Result;
use st_http::dial::{Dialer, Proxy};
use st_os::dirs::Dirs;

use crate::relay::Settings;

/// How this machine connects outwards. A daemon run as a service has no proxy variables, but
/// `st relay use` remembers them.
pub fn dialer(dirs: &Dirs) -> Result<Dialer> {
    /// Kept, so that TLS sessions are resumed.
    static USUAL: OnceLock<Dialer> = OnceLock::new();
    if let Ok(Some(relay)) = Settings::load_from(dirs) {
        return relay.dialer();
    }
    if let Some(dialer) = USUAL.get() {
        return Ok(dialer.clone());
    }
    let dialer = Dialer::new(None, Proxy::from_env())?;
    Ok(USUAL.get_or_init(|| dialer).clone())
}
