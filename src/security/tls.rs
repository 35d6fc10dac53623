//! TLS from PEM files, towards callers and towards servers.

mod renewing;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use renewing::Renewing;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_platform_verifier::BuilderVerifierExt;
pub use tokio_rustls::TlsAcceptor as Acceptor;

/// A certificate with its chain, and its key. They may be in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerFiles {
    pub identity: Identity,
    /// With this, a client needs a certificate from one of its authorities.
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientFiles {
    /// The authorities to trust instead of the system's.
    pub ca: Option<PathBuf>,
    /// For a server that asks for a certificate.
    pub identity: Option<Identity>,
}

/// It names the file, and quotes nothing from it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {problem}", file.display())]
    File { file: PathBuf, problem: String },
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] rustls::Error),
    #[error("cannot set up an HTTP client: {0}")]
    Client(#[from] reqwest::Error),
}

impl ServerFiles {
    pub fn acceptor(&self) -> Result<Acceptor, Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = match &self.client_ca {
            Some(file) => WebPkiClientVerifier::builder_with_provider(Arc::new(authorities(file)?), provider.clone())
                .build()
                .map_err(at(file))?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = config.with_client_cert_verifier(verifier);
        let config = self.identity.present(|chain, key| config.with_single_cert(chain, key))?;
        Ok(Arc::new(config).into())
    }

    /// An acceptor that follows the files.
    pub fn watch(self) -> Result<Renewing<Acceptor>, Error> {
        Renewing::start(self.identity.files().chain(self.client_ca.clone()).collect(), move || self.acceptor())
    }
}

impl ClientFiles {
    pub fn config(&self) -> Result<ClientConfig, Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = match &self.ca {
            Some(file) => builder.with_root_certificates(authorities(file)?),
            None => builder.with_platform_verifier()?,
        };
        match &self.identity {
            Some(identity) => identity.present(|chain, key| builder.with_client_auth_cert(chain, key)),
            None => Ok(builder.with_no_client_auth()),
        }
    }

    /// A client that follows the files.
    pub fn watch(
        self,
        builder: impl Fn() -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Result<Renewing<reqwest::Client>, Error> {
        let files = self.identity.iter().flat_map(Identity::files).chain(self.ca.clone()).collect();
        Renewing::start(files, move || Ok(builder().tls_backend_preconfigured(self.config()?).build()?))
    }
}

impl Identity {
    fn present<Config>(
        &self,
        configure: impl FnOnce(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) -> Result<Config, rustls::Error>,
    ) -> Result<Config, Error> {
        let Self { certificate, key } = self;
        configure(certificates(certificate)?, private_key(key)?).map_err(|error| {
            at(key)(format_args!("it is no usable key for the first certificate in {}: {error}", certificate.display()))
        })
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        [self.certificate.clone(), self.key.clone()].into_iter()
    }
}

fn authorities(file: &Path) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    certificates(file)?.into_iter().try_for_each(|certificate| roots.add(certificate)).map_err(at(file))?;
    Ok(roots)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(file)?).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| {
        at(file)("it holds no certificate as PEM; export one from a Java key store with `keytool -exportcert -rfc`")
    })
}

fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_slice(&read(file)?)
        .map_err(|_| at(file)("it holds no unencrypted private key as PEM; `openssl pkey` writes one"))
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    let bytes = std::fs::read(file).map_err(|error| at(file)(format_args!("cannot be read: {error}")))?;
    // A byte order mark would hide the first `BEGIN` line.
    Ok(yarn_api::text::decode(&bytes).map(|text| text.as_bytes().to_vec()).unwrap_or_default())
}

fn at<Problem: Display>(file: &Path) -> impl FnOnce(Problem) -> Error {
    move |problem| Error::File { file: file.to_owned(), problem: problem.to_string() }
}
