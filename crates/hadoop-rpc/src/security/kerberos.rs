//! Kerberos logins from keytabs, both ways. MIT's GSSAPI library is loaded when it is first needed.
//!
//! The library blocks on files and on the KDC, so every such call runs on a blocking thread.

mod api;
mod error;
mod gss;

use std::ffi::{CStr, CString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::Semaphore;

pub use error::{Cause, Error};
pub use gss::{Context, Mechanism};
use gss::{Credential, Name, Usage};

/// The calls that one identity may have in the library at once. A silent KDC holds each for half a minute.
const THREADS: usize = 16;
/// How long a call waits for its turn.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Fills in the `_HOST` of `service/_HOST@REALM`, as Hadoop does.
pub fn expand_host(principal: &str, host: &str) -> String {
    match principal.split_once("/_HOST") {
        Some((service, realm)) if realm.is_empty() || realm.starts_with('@') => {
            format!("{service}/{}{realm}", host.to_lowercase())
        }
        _ => principal.to_owned(),
    }
}

/// A keytab, and whose keys in it count.
struct Identity {
    principal: Option<String>,
    usage: Usage,
    store: Vec<(&'static CStr, CString)>,
    threads: Arc<Semaphore>,
}

impl Identity {
    fn new(principal: Option<&str>, usage: Usage, store: Vec<(&'static CStr, CString)>) -> Result<Self, Error> {
        let principal = principal.map(|principal| Name::principal(principal)?.with_realm()).transpose()?;
        Ok(Self { principal, usage, store, threads: Arc::new(Semaphore::new(THREADS)) })
    }

    /// A kept credential would end with its ticket. A new one logs in again when it must, and sees a new keytab.
    fn credential(&self, mechanisms: &[Mechanism]) -> Result<Credential, Error> {
        let name = self.principal.as_deref().map(Name::principal).transpose()?;
        Credential::acquire(name.as_ref(), self.usage, mechanisms, &self.store)
    }

    async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let Ok(Ok(turn)) = tokio::time::timeout(TIMEOUT, self.threads.clone().acquire_owned()).await else {
            return Err(Error::new(Cause::Busy, format!("{THREADS} logins are under way")));
        };
        let identity = self.clone();
        blocking(move || {
            let _turn = turn;
            work(&identity)
        })
        .await
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.principal.as_deref().unwrap_or("*"))
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::new(Cause::Other, error.to_string()))?
}

/// The library's name for a keytab file. It is opened here first, since the library does not say why it cannot.
fn keytab_name(keytab: &Path) -> Result<CString, Error> {
    let unreadable = |why: &dyn fmt::Display| Error::new(Cause::Keytab, format!("{}: {why}", keytab.display()));
    let mut version = [0];
    let read = std::fs::File::open(keytab).and_then(|mut file| std::io::Read::read(&mut file, &mut version));
    read.map_err(|error| unreadable(&error))?;
    if version != [5] {
        return Err(unreadable(&"it is not a keytab"));
    }
    CString::new([b"FILE:", keytab.as_os_str().as_bytes()].concat()).map_err(|error| unreadable(&error))
}

/// The identity that callers log in to. The library's replay cache refuses a token that it has seen.
#[derive(Clone, Debug)]
pub struct Acceptor(Arc<Identity>);

pub struct Accepted {
    pub principal: String,
    /// Proves the acceptor to the client. It is empty unless the client asked for that.
    pub reply: Vec<u8>,
    pub context: Context,
}

impl Acceptor {
    /// Without a `principal`, any in the keytab will do. Reads files, but needs no KDC.
    pub fn new(keytab: &Path, principal: Option<&str>) -> Result<Self, Error> {
        let identity = Identity::new(principal, Usage::Accept, vec![(c"keytab", keytab_name(keytab)?)])?;
        identity.credential(&[Mechanism::Kerberos])?;
        Ok(Self(Arc::new(identity)))
    }

    /// Takes a client's first token, SPNEGO or bare. Kerberos needs no second one.
    pub async fn accept(&self, token: &[u8]) -> Result<Accepted, Error> {
        let token = token.to_vec();
        let accept = move |identity: &Identity| {
            let credential = identity.credential(&[Mechanism::Kerberos, Mechanism::Spnego])?;
            let (context, principal, reply) = Context::accept(&credential, &token)?;
            Ok(Accepted { principal, reply, context })
        };
        self.0.run(accept).await
    }
}

/// The identity that the gateway calls with. It needs no `kinit`: its tickets stay in memory, and are replaced from
/// the keytab halfway through their life.
#[derive(Clone, Debug)]
pub struct Initiator(Arc<Identity>);

impl Initiator {
    /// Reads files, but needs no KDC.
    pub fn new(keytab: &Path, principal: &str) -> Result<Self, Error> {
        // Only an acceptor can ask whether a keytab holds a principal without logging in.
        Acceptor::new(keytab, Some(principal))?;
        let cache = CString::new(format!("MEMORY:heddle-{:032x}", rand::random::<u128>())).unwrap_or_default();
        let store = vec![(c"client_keytab", keytab_name(keytab)?), (c"ccache", cache)];
        Ok(Self(Arc::new(Identity::new(Some(principal), Usage::Initiate, store)?)))
    }

    /// Whoever ran `kinit`.
    pub fn of_user() -> Result<Self, Error> {
        Ok(Self(Arc::new(Identity::new(None, Usage::Initiate, Vec::new())?)))
    }

    /// Gets a ticket from the KDC, unless it has a fresh one.
    pub async fn log_in(&self) -> Result<(), Error> {
        self.0.run(|identity| identity.credential(&[Mechanism::Kerberos]).map(drop)).await
    }

    /// The first token for `server`, such as `HTTP/host`. Without a realm it is in the default one.
    pub async fn initiate(&self, mechanism: Mechanism, server: &str) -> Result<(Vec<u8>, Initiated), Error> {
        let server = server.to_owned();
        let initiate = move |identity: &Identity| {
            // SPNEGO hides why a login failed.
            let kerberos = identity.credential(&[Mechanism::Kerberos])?;
            let credential = match mechanism {
                Mechanism::Kerberos => kerberos,
                Mechanism::Spnego => identity.credential(&[mechanism])?,
            };
            let (server, mut context) = (Name::principal(&server)?, Context::default());
            let (token, _) = context.initiate(&credential, &server, mechanism, &[])?;
            Ok((token, Initiated { credential, server, mechanism, context }))
        };
        self.0.run(initiate).await
    }
}

/// A login whose server has yet to prove itself.
pub struct Initiated {
    credential: Credential,
    server: Name,
    mechanism: Mechanism,
    context: Context,
}

impl Initiated {
    /// The server's principal, with its realm.
    pub fn server(&self) -> Result<String, Error> {
        self.server.with_realm()
    }

    pub async fn finish(self, reply: &[u8]) -> Result<Context, Error> {
        let (Self { credential, server, mechanism, mut context }, reply) = (self, reply.to_vec());
        blocking(move || match context.initiate(&credential, &server, mechanism, &reply)? {
            (_, gss::Progress::Complete) => Ok(context),
            (_, gss::Progress::Continue) => Err(Error::new(Cause::Other, "the server did not prove its name")),
        })
        .await
    }
}

/// The value of an HTTP header that carries a SPNEGO token.
pub fn negotiate_header(token: &[u8]) -> String {
    format!("Negotiate {}", BASE64_STANDARD.encode(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_second_component_is_the_host() {
        assert_eq!(expand_host("rm/_HOST@X.ORG", "RM1.x.org"), "rm/rm1.x.org@X.ORG");
        assert_eq!(expand_host("HTTP/_HOST", "a"), "HTTP/a");
        assert_eq!(expand_host("rm/_HOSTS@X.ORG", "a"), "rm/_HOSTS@X.ORG");
    }

    #[test]
    fn a_file_that_is_no_keytab_is_named_without_its_content() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "hunter2").unwrap();

        let error = Acceptor::new(file.path(), None).unwrap_err();

        assert_eq!(error.cause, Cause::Keytab);
        assert_eq!(error.detail, format!("{}: it is not a keytab", file.path().display()));
    }
}
