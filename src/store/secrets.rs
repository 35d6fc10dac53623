//! The random keys that all replicas share.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::Error;
use super::sql::{Statement, Transaction};

/// What a gateway reads once, when it opens the store.
pub struct Keys {
    /// It signs cookies.
    pub cookie: [u8; 32],
    /// Equal on gateways that share the store. It is no secret.
    pub store_id: String,
}

impl Keys {
    /// `inode` tells a SQLite file from its copies.
    pub(super) async fn read(transaction: &mut Transaction, inode: u64) -> Result<Self, Error> {
        let id = Sha256::new().chain_update(secret(transaction, "id").await?).chain_update(inode.to_be_bytes());
        let store_id = BASE64_URL_SAFE_NO_PAD.encode(&id.finalize()[..12]);
        Ok(Self { cookie: secret(transaction, "cookie").await?, store_id })
    }
}

/// The first to ask makes it.
async fn secret(transaction: &mut Transaction, name: &str) -> Result<[u8; 32], Error> {
    let statement = Statement::new("INSERT INTO heddle_secrets (name, value)")
        .rows([[name.into(), new_secret().as_str().into()]])
        .sql(" ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value");
    decode_secret(transaction.run(statement).await?.column()?.pop(), name)
}

pub(super) fn new_secret() -> String {
    BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
}

pub(super) fn decode_secret(stored: Option<String>, name: &str) -> Result<[u8; 32], Error> {
    stored
        .and_then(|text| BASE64_STANDARD.decode(text).ok()?.try_into().ok())
        .ok_or_else(|| Error::Damaged(format!("the secret {name} is not 32 bytes in base64")))
}
