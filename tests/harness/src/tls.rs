//! TLS for the tests' own servers on loopback.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio_rustls::TlsAcceptor;

/// An acceptor of these protocols, and the PEM of its new certificate, which is its own authority.
pub(crate) fn acceptor(protocols: &[&[u8]]) -> Result<(TlsAcceptor, String)> {
    let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
    let builder = ServerConfig::builder();
    let mut config = builder.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key)?;
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    Ok((TlsAcceptor::from(Arc::new(config)), identity.cert.pem()))
}
