//! The cryptography behind every TLS connection.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

/// They name a company's own authority to the agents, so st believes them too.
const EXTRA_ROOTS: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];

/// Trusts `roots`, Mozilla's, the system's (or `SSL_CERT_FILE`'s) and the extra ones.
pub(crate) fn connector(mut roots: RootCertStore) -> Result<TlsConnector, rustls::Error> {
    roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for file in EXTRA_ROOTS.into_iter().filter_map(std::env::var_os) {
        let certificates = CertificateDer::pem_file_iter(file).into_iter().flatten();
        roots.add_parsable_certificates(certificates.map_while(Result::ok));
    }
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
pub fn provider() -> Arc<CryptoProvider> {
    use rustls::crypto::ring::{default_provider, kx_group};
    // The default puts P-384 first, which would be most of what a returning crowd costs a relay.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..default_provider() })
}
