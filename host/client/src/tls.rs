//! The process's cryptography for TLS.

/// Gives other HTTP clients the provider that they need, even for plain HTTP. Does nothing the second time.
pub fn install_tls_provider() {
    #[allow(deprecated, reason = "ring is what the Kubernetes client uses; a second library would double the build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
