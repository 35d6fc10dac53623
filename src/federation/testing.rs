//! A gateway for the unit tests of its services.

use std::net::TcpListener;
use std::sync::Arc;

use super::Federation;
use crate::config::{Config, Sources};
use crate::store::Store;

pub async fn new_store() -> Store {
    Store::open(Store::IN_MEMORY).await.unwrap()
}

/// A replica whose members `a` and `b` are plain, and never answer. Nothing reads the keytab.
pub async fn replica(store: &Store, settings: &str) -> (Arc<Federation>, [TcpListener; 2]) {
    let (folder, members) = (tempfile::tempdir().unwrap(), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let mut text = format!("[kerberos]\nkeytab = 'none'\nprincipal = 'heddle/h@X'\n{settings}\n");
    for (name, member) in ["a", "b"].iter().zip(&members) {
        let address = member.local_addr().unwrap();
        text += &format!("[clusters.{name}]\nresource_managers = ['http://{address}']\nauthentication = 'simple'\n");
    }
    let file = folder.path().join("heddle.toml");
    std::fs::write(&file, text).unwrap();
    let config = Config::load(&Sources { file: Some(file), clusters: Vec::new() }).unwrap();
    (Federation::start(config, store.clone()).await.unwrap(), members)
}
