use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

use super::Error;

const INTERVAL: Duration = Duration::from_secs(2);

/// Something made from files, and made again whenever they change. Files that are unusable, as between the writing of
/// a certificate and of its key, leave the last good one in force.
pub struct Renewing<T> {
    current: Arc<ArcSwap<T>>,
    _watch: Option<AbortOnDropHandle<()>>,
}

impl<T: Send + Sync + 'static> Renewing<T> {
    pub fn fixed(value: T) -> Self {
        Self { current: Arc::new(ArcSwap::from_pointee(value)), _watch: None }
    }

    pub(super) fn start(
        files: Vec<PathBuf>,
        make: impl Fn() -> Result<T, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let mut seen = fingerprint(&files);
        let current = Arc::new(ArcSwap::from_pointee(make()?));
        let (is_needed, renewed) = (!files.is_empty(), current.clone());
        let renew = Arc::new(move |seen: Vec<u8>| {
            let now = fingerprint(&files);
            if now != seen {
                match make().map(|new| renewed.store(Arc::new(new))) {
                    Ok(()) => tracing::info!(?files, "reloaded certificates"),
                    Err(error) => tracing::warn!("the old certificates stay in force: {error}"),
                }
            }
            now
        });
        let watch = async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                let renew = renew.clone();
                seen = spawn_blocking(move || renew(seen)).await.unwrap_or_default();
            }
        };
        Ok(Self { current, _watch: is_needed.then(|| AbortOnDropHandle::new(tokio::spawn(watch))) })
    }

    pub fn current(&self) -> Guard<Arc<T>> {
        self.current.load()
    }
}

/// Of the contents, since a swapped link or a copy may keep a file's time.
fn fingerprint(files: &[PathBuf]) -> Vec<u8> {
    files.iter().flat_map(|file| Sha256::digest(std::fs::read(file).unwrap_or_default())).collect()
}
