//! The encryption of held jobs' requests and of parts' tokens. Its key is never in the store.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use yarn_api::token::Token;

use super::secrets::new_secret;
use super::sql::Database;
use super::{Error, Store};
use crate::config::SecretKey;
use crate::pool::HeldJob;

/// The first key encrypts, and each decrypts.
pub struct Cipher(Vec<SecretKey>);

impl Store {
    pub fn is_postgres(&self) -> bool {
        matches!(self.backend.database, Database::Postgres(_))
    }

    /// A SQLite store has a key of its own too, in a file beside it that is made when it is first needed.
    pub fn cipher(&self, configured: &[SecretKey]) -> Result<Cipher, Error> {
        let backend = &self.backend;
        if backend.own_key.get().is_none() && !self.is_postgres() {
            let secret = match backend.file.as_ref().map(|file| file.with_added_extension("key")) {
                Some(path) => read_or_make(&path)
                    .map_err(|error| Error::Misnamed(format!("cannot use the key {}: {error}", path.display())))?,
                None => new_secret(),
            };
            backend.own_key.get_or_init(|| SecretKey::of(secret.trim()));
        }
        Ok(Cipher(configured.iter().chain(backend.own_key.get()).copied().collect()))
    }
}

/// Two replicas may come at once, so the file gets its name only when it is whole.
fn read_or_make(path: &Path) -> io::Result<String> {
    if !path.try_exists()? {
        let draft = path.with_added_extension(format!("{:x}", rand::random::<u64>()));
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        let made = writeln!(file, "{}", new_secret())
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::hard_link(&draft, path));
        fs::remove_file(&draft)?;
        made.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
        // The name must be on the disk before a job that needs it is.
        File::open(Path::new(".").join(path).with_file_name("."))?.sync_all()?;
    }
    fs::read_to_string(path)
}

impl Cipher {
    pub fn key_id(&self) -> String {
        self.0.first().map(|key| key.id()).unwrap_or_default()
    }

    pub fn has_key(&self, id: &str) -> bool {
        self.0.iter().any(|key| key.id() == id)
    }

    /// The result can be decrypted only as the request of that job and user.
    pub(super) fn encrypt_request(&self, job: &HeldJob, request: Vec<u8>) -> Option<String> {
        self.encrypt(&job.key_id, &bound_to(job), request)
    }

    pub(super) fn decrypt_request(&self, job: &HeldJob, stored: &str) -> Option<Vec<u8>> {
        self.decrypt(&job.key_id, &bound_to(job), stored)
    }

    /// The result names its key, and can be decrypted only with the same `context`.
    pub fn encrypt_token(&self, context: &str, token: &Token) -> Option<String> {
        let key_id = self.key_id();
        Some(format!("{key_id} {}", self.encrypt(&key_id, context, token.to_url_string().into())?))
    }

    pub fn decrypt_token(&self, context: &str, stored: &str) -> Option<Token> {
        let (key_id, stored) = stored.split_once(' ')?;
        Token::from_url_string(str::from_utf8(&self.decrypt(key_id, context, stored)?).ok()?).ok()
    }

    fn encrypt(&self, key_id: &str, context: &str, mut bytes: Vec<u8>) -> Option<String> {
        let nonce = self.key(key_id)?.seal_in_place_append_tag(Aad::from(context), &mut bytes).ok()?;
        Some(BASE64_STANDARD.encode([nonce.as_ref(), &bytes[..]].concat()))
    }

    fn decrypt(&self, key_id: &str, context: &str, stored: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(stored).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        Some(self.key(key_id)?.open_in_place(Nonce::from(&*nonce), Aad::from(context), sealed).ok()?.to_vec())
    }

    fn key(&self, id: &str) -> Option<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0.iter().find(|key| key.id() == id)?.0).ok()
    }
}

fn bound_to(job: &HeldJob) -> String {
    format!("{} {}", job.id, job.owner.caller().principal())
}
