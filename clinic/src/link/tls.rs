//! The clinic's certificate, and the home's check of it.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};

use super::digest;
use crate::error::At;
use crate::{Error, Result, private};

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone everywhere")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// The clinic's certificate and key.
#[derive(Clone)]
pub struct Identity {
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) pin: String,
}

impl Identity {
    /// Reads a certificate chain and its key, both in PEM.
    pub fn read(certificate: &Path, key: &Path) -> Result<Self> {
        let explained =
            |what: &str, cause: &dyn std::fmt::Display| io::Error::other(format!("{cause}; give {what} in PEM"));
        let chain =
            CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>);
        let chain = chain.map_err(|cause| explained("a certificate", &cause)).at(certificate)?;
        let pin = chain.first().ok_or(rustls::Error::NoCertificatesPresented).and_then(pin_of);
        let pin = pin.map_err(|cause| explained("a certificate", &cause)).at(certificate)?;
        let secret =
            PrivateKeyDer::from_pem_file(key).map_err(|cause| explained("the certificate's key", &cause)).at(key)?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
        Ok(Self { config: config.map_err(|cause| explained("the certificate's key", &cause)).at(key)?.into(), pin })
    }

    /// The one in a clinic's data folder, which is made on first use.
    pub(crate) fn own(folder: &Path, host: &str) -> Result<Self> {
        let (certificate, key) = (folder.join("certificate.pem"), folder.join("key.pem"));
        if !certificate.exists() {
            let made = rcgen::generate_simple_self_signed([host.to_owned(), "localhost".into()])
                .map_err(io::Error::other)
                .at(&key)?;
            private::write(&key, made.signing_key.serialize_pem().as_bytes())?;
            private::write(&certificate, made.cert.pem().as_bytes())?;
        }
        Self::read(&certificate, &key)
    }

    /// The SHA-256 of the public key, which homes pin.
    pub fn pin(&self) -> &str {
        &self.pin
    }
}

/// The key is pinned and not the certificate, so that a renewal with the same key keeps every home paired.
fn pin_of(certificate: &CertificateDer) -> std::result::Result<String, rustls::Error> {
    Ok(digest(ParsedCertificate::try_from(certificate)?.subject_public_key_info()))
}

/// Trusts one key, whoever signed it and whatever name it bears.
#[derive(Debug)]
pub(super) struct Pinned {
    /// The key's digest, or its start.
    expected: String,
    /// The whole of it, once it has been met.
    pub met: OnceLock<String>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Pinned {
    pub fn config(expected: &str) -> Result<(Arc<Self>, Arc<ClientConfig>)> {
        let algorithms = provider().signature_verification_algorithms;
        let pinned = Arc::new(Self { expected: expected.into(), met: OnceLock::new(), algorithms });
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::unreachable)?;
        Ok((pinned.clone(), config.dangerous().with_custom_certificate_verifier(pinned).with_no_client_auth().into()))
    }
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let pin = pin_of(own)?;
        if self.expected.is_empty() || !pin.starts_with(&self.expected) || *self.met.get_or_init(|| pin.clone()) != pin
        {
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
