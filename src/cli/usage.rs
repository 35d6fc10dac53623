//! `heddle usage`: the jobs and resource-seconds of ended applications.

use std::io::{self, Write};

use jiff::Timestamp;

use super::Failure;
use super::remote::Remote;
use super::table::{self, Align, printable};
use crate::admin::UsageReport;
use crate::federation::{HistoryGap, UsageKey};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    remote: Remote,
    /// What to sum by
    #[arg(long, default_value = "user", value_name = "KEY")]
    by: UsageKey,
    /// Only jobs that ended then or later: a day in UTC like 2026-03-01, a time like 2026-03-01T12:00:00Z, or an age
    /// like 7d
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Only jobs that ended before then
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Only this user's jobs
    #[arg(long)]
    user: Option<String>,
    /// The most rows to print [default: 10000]
    #[arg(long, value_name = "COUNT")]
    limit: Option<String>,
    /// Print CSV for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(Arguments { remote, by, from, to, user, limit, csv }: Arguments) -> Result<(), Failure> {
    let given = [("by", Some(by.to_string())), ("from", from), ("to", to), ("user", user), ("limit", limit)];
    let query: Vec<_> = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    remote.show(remote.get("usage", &query).await?, |report: UsageReport| {
        if csv { io::stdout().write_all(report.to_csv().as_bytes()) } else { print_table(&report) }?;
        if report.truncated {
            writeln!(io::stderr(), "There are more rows. Raise --limit to see them.")?;
        }
        report.gaps.iter().filter(|gap| gap.may_lack_jobs).try_for_each(warn)
    })
}

fn print_table(report: &UsageReport) -> io::Result<()> {
    let figures = ["JOBS", "MB-SECONDS", "VCORE-SECONDS", "GPU-SECONDS"].map(|title| (title.to_owned(), Align::Right));
    let columns = Vec::from_iter([(report.by.to_string().to_uppercase(), Align::Left)].into_iter().chain(figures));
    let rows = report.usage.iter().map(|row| {
        [row.name().to_owned()].into_iter().chain(row.usage.figures().map(|figure| figure.to_string())).collect()
    });
    table::write(&mut io::stdout(), &columns, &Vec::from_iter(rows))
}

fn warn(HistoryGap { cluster, from, to, cause, .. }: &HistoryGap) -> io::Result<()> {
    let time = |millis: i64| Timestamp::from_second(millis / 1000).unwrap_or_default();
    let from = if *from > 0 { format!(" from {}", time(*from)) } else { String::new() };
    let to = to.map_or("now".to_owned(), |to| time(to).to_string());
    writeln!(io::stderr(), "Jobs of {cluster} may be missing{from} until {to}: {}.", printable(cause))
}
