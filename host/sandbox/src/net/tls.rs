//! The certificate authorities that the host's own connections trust.

use std::io;
use std::sync::{Arc, LazyLock};

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;
use url::Url;

/// The gateway connects on an agent's behalf, so it must trust the roots that the agent would.
const EXTRA_ROOTS: [&str; 3] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];

/// The roots are read on first use, so a machine that has none can use a local server.
pub fn tls_connector() -> io::Result<TlsConnector> {
    static CONFIG: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(config);
    CONFIG.clone().map(TlsConnector::from).map_err(io::Error::other)
}

/// Fails if `url` needs TLS and this machine has no root certificates. That should stop a run
/// before any trial is paid for.
pub fn require_roots(url: &Url) -> io::Result<()> {
    if url.scheme() == "https" { tls_connector().map(drop) } else { Ok(()) }
}

#[expect(deprecated, reason = "the post-quantum provider would add a long C build")]
fn config() -> Result<Arc<ClientConfig>, rustls::Error> {
    let paths = EXTRA_ROOTS.into_iter().filter_map(std::env::var_os);
    let files = paths.filter_map(|path| std::fs::read(path).ok()).collect::<Vec<_>>();
    let named = files.iter().flat_map(|file| CertificateDer::pem_slice_iter(file).flatten());
    // One invalid certificate in a bundle would make the verifier reject the whole bundle.
    let usable = named.filter(|root| rustls::RootCertStore::empty().add(root.clone()).is_ok());
    let builder = ClientConfig::builder();
    let verifier = Verifier::new_with_extra_roots(usable, builder.crypto_provider().clone())?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(builder.with_no_client_auth().into())
}
