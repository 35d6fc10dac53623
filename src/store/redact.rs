//! Keeps passwords out of what the database driver logs while it reads its settings.

use std::fmt::{Debug, Write};
use std::sync::mpsc;

use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Its other fields hold a whole line of `.pgpass`, or the value of a parameter that it does not know.
const HARMLESS: [&str; 3] = ["message", "key", "path"];

struct Warnings(mpsc::Sender<String>);

/// Runs `work`, and logs only the harmless fields of its warnings.
pub fn redacted<T>(work: impl FnOnce() -> T) -> T {
    let (sender, warnings) = mpsc::channel();
    let subscriber = tracing_subscriber::registry().with(Warnings(sender)).with(LevelFilter::WARN);
    let result = tracing::subscriber::with_default(subscriber, work);
    warnings.try_iter().for_each(|warning| tracing::warn!("the store's settings:{warning}"));
    result
}

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if HARMLESS.contains(&field.name()) {
                _ = write!(text, " {value:?}");
            }
        });
        _ = self.0.send(text);
    }
}
