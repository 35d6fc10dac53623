//! `heddle top`: the members, queues and live applications of a running gateway.

mod controls;
mod feeds;
mod grid;
mod panes;
mod screen;
mod terminal;
#[cfg(test)]
mod tests;

use std::io::{IsTerminal, stdin, stdout};
use std::pin::pin;
use std::time::Duration;

use crossterm::event::Event;
use futures::future::join_all;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use self::controls::{Controls, Interest};
use self::feeds::{Feed, FeedUpdate, Snapshot};
use self::terminal::Terminal;
use super::Failure;
use super::remote::Remote;
use super::signals::Signals;
use super::table::printable;

#[derive(clap::Args)]
#[command(mut_arg("json", |flag| flag.help("Print the gateway's answers once, as JSON")))]
pub struct Arguments {
    #[command(flatten)]
    remote: Remote,
    /// Print one plain snapshot, as when the output is no terminal
    #[arg(long)]
    once: bool,
    /// The pause between updates
    #[arg(long, default_value = "3s", value_name = "DURATION", value_parser = interval)]
    interval: Duration,
}

pub async fn run(Arguments { remote, once, interval }: Arguments) -> Result<(), Failure> {
    let has_screen = stdout().is_terminal() && stdin().is_terminal() && std::env::var("TERM").as_deref() != Ok("dumb");
    if has_screen && !once && !remote.json { watch(&remote, interval).await } else { snapshot(&remote).await }
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let given = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text)).ok();
    let allowed = Duration::from_millis(500)..=Duration::from_hours(1);
    given.filter(|given| allowed.contains(given)).ok_or("write a duration from 500ms to 1h, such as 5s")
}

/// It fails only if there is nothing at all to show.
async fn snapshot(remote: &Remote) -> Result<(), Failure> {
    let updates = join_all(Feed::ALL.map(|feed| feed.fetch(remote, Controls::default().interest()))).await;
    if let [FeedUpdate { answer: Err(problem), .. }, ..] = &updates[..]
        && updates.iter().all(|update| update.answer.is_err())
    {
        return Err(printable(problem).into());
    }
    let text = if remote.json {
        let problems: Vec<_> =
            updates.iter().filter_map(|update| Some((update.feed.route(), update.problem()?))).collect();
        let problems = (!problems.is_empty()).then(|| ("problems", Some(Value::from_iter(problems))));
        let answers =
            updates.into_iter().map(|update| (update.feed.route(), update.answer.ok().map(|answer| answer.document)));
        format!("{:#}\n", Value::from_iter(answers.chain(problems)))
    } else {
        let mut snapshot = Snapshot::default();
        updates.into_iter().for_each(|update| snapshot.take(update));
        screen::plain(&snapshot)
    };
    super::print(text.as_bytes())
}

async fn watch(remote: &Remote, interval: Duration) -> Result<(), Failure> {
    let (mut signals, mut terminal) = (Signals::new()?, Terminal::take()?);
    let (mut snapshot, mut controls) = (Snapshot::default(), Controls::default());
    let (interest, (reporter, mut updates)) = (watch::Sender::new(controls.interest()), mpsc::unbounded_channel());
    // Each has its own pace, so a frozen member that holds up the queues does not hide its health.
    let mut polls = pin!(join_all(Feed::ALL.map(|feed| poll(feed, remote, interval, interest.subscribe(), &reporter))));
    loop {
        let frame = screen::render(remote.address(), &snapshot, &controls, terminal.size()?);
        terminal.draw(&frame.lines)?;
        tokio::select! {
            _ = &mut polls => return Ok(()),
            _ = signals.next() => return Ok(()),
            Some(update) = updates.recv() => snapshot.take(update),
            event = terminal.event() => if let Event::Key(key) = event? {
                let Some(next) = controls.press(key, &frame) else { return Ok(()) };
                controls = next;
                interest.send_if_modified(|old| std::mem::replace(old, next.interest()) != next.interest());
            },
        }
    }
}

/// Asks only for what is on the screen, and at once when that changes.
async fn poll(
    feed: Feed,
    remote: &Remote,
    interval: Duration,
    mut interest: watch::Receiver<Interest>,
    reporter: &mpsc::UnboundedSender<FeedUpdate>,
) {
    loop {
        let wanted = *interest.borrow_and_update();
        if wanted.view.panes().iter().any(|pane| pane.feeds().contains(&feed)) {
            _ = reporter.send(feed.fetch(remote, wanted).await);
        }
        _ = tokio::time::timeout(interval, interest.changed()).await;
    }
}
