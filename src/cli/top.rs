//! `heddle top`: the members, queues and live applications of a running gateway.

mod controls;
mod feeds;
mod panes;
mod screen;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal, Write, stdin, stdout};
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::time::Duration;

use futures::future::join_all;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::{cursor, execute, terminal};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use self::controls::{Controls, FetchSelection, Paging};
use self::feeds::{Feed, FeedUpdate, Snapshot};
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
    let updates = join_all(Feed::ALL.map(|feed| feed.fetch(remote, Controls::default().selection()))).await;
    if let [FeedUpdate { answer: Err(problem), .. }, ..] = &updates[..]
        && updates.iter().all(|update| update.answer.is_err())
    {
        return Err(printable(problem).into());
    }
    let mut text = Vec::new();
    if remote.json {
        let problems: Vec<_> =
            updates.iter().filter_map(|update| Some((update.feed.route(), update.problem()?))).collect();
        let problems = (!problems.is_empty()).then(|| ("problems", Some(Value::from_iter(problems))));
        let answers =
            updates.into_iter().map(|update| (update.feed.route(), update.answer.ok().map(|answer| answer.document)));
        writeln!(text, "{:#}", Value::from_iter(answers.chain(problems)))?;
    } else {
        let mut snapshot = Snapshot::default();
        updates.into_iter().for_each(|update| snapshot.take(update));
        screen::write_plain(&mut text, &snapshot)?;
    }
    super::print(&text)
}

async fn watch(remote: &Remote, interval: Duration) -> Result<(), Failure> {
    let (mut signals, _screen) = (Signals::new()?, FullScreen::enter()?);
    // Dropping it panics if the terminal has hung up.
    let mut terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?);
    let (sender, mut events) = mpsc::channel(1);
    // Not a task: the runtime would wait for the next key before it ends.
    std::thread::spawn(move || while sender.blocking_send(event::read()).is_ok() {});
    let (mut snapshot, mut controls) = (Snapshot::default(), Controls::default());
    let (selection, (reporter, mut updates)) = (watch::Sender::new(controls.selection()), mpsc::unbounded_channel());
    // Each has its own pace, so a frozen member that holds up the queues does not hide its health.
    let mut polls =
        pin!(join_all(Feed::ALL.map(|feed| poll(feed, remote, interval, selection.subscribe(), &reporter))));
    loop {
        let mut paging = Paging::default();
        terminal.draw(|frame| paging = screen::draw(frame, remote.address(), &snapshot, &controls))?;
        tokio::select! {
            _ = &mut polls => return Ok(()),
            _ = signals.next() => return Ok(()),
            Some(update) = updates.recv() => snapshot.take(update),
            event = events.recv() => if let Event::Key(key) = event.ok_or("the keyboard is gone")?? {
                let Some(next) = controls.press(key, paging) else { return Ok(()) };
                controls = next;
                selection.send_if_modified(|old| std::mem::replace(old, next.selection()) != next.selection());
            },
        }
    }
}

/// Restores the terminal when it is dropped. The panic hook of `ratatui::init` aborts if the terminal has hung up.
struct FullScreen;

impl FullScreen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let entered = Self;
        // A terminal that thinks some character wider than we do must not wrap the line.
        execute!(stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap).map(|()| entered)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        _ = execute!(stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        _ = terminal::disable_raw_mode();
    }
}

/// Asks only for what is on the screen, and at once when that changes.
async fn poll(
    feed: Feed,
    remote: &Remote,
    interval: Duration,
    mut selection: watch::Receiver<FetchSelection>,
    reporter: &mpsc::UnboundedSender<FeedUpdate>,
) {
    loop {
        let wanted = *selection.borrow_and_update();
        if wanted.view.panes().iter().any(|pane| pane.feeds().contains(&feed)) {
            _ = reporter.send(feed.fetch(remote, wanted).await);
        }
        _ = tokio::time::timeout(interval, selection.changed()).await;
    }
}
