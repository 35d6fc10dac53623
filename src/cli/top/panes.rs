//! The three tables: their columns, and the cells of each row.

use ratatui::style::{Color, Modifier, Style};

use self::Kind::{Number, Rest, Text};
use super::feeds::{Application, Feed, Queue, Sample, Snapshot};
use crate::cli::cluster::Cluster;
use crate::cli::table::printable;

const GOOD: Color = Color::Green;
const WARNING: Color = Color::Yellow;
const BAD: Color = Color::LightRed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Members,
    Queues,
    Applications,
}

pub struct Column {
    pub title: &'static str,
    /// What the gateway calls it, where the gateway sorts.
    pub key: &'static str,
    pub kind: Kind,
    /// On a narrow screen, the column with the highest rank goes first. One with rank 0 stays.
    pub rank: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    /// Text that takes the rest of the line.
    Rest,
}

pub struct Cell {
    pub text: String,
    pub style: Style,
    /// It is sorted by this, and then by its text.
    pub value: f64,
}

const fn column(title: &'static str, kind: Kind, rank: u8, key: &'static str) -> Column {
    Column { title, key, kind, rank }
}

const MEMBERS: &[Column] = &[
    column("Member", Text, 0, ""),
    column("Health", Text, 0, ""),
    column("Memory", Number, 0, ""),
    column("Of", Number, 5, ""),
    column("Cores", Number, 1, ""),
    column("Of", Number, 6, ""),
    column("Running", Number, 2, ""),
    column("Waiting", Number, 3, ""),
    column("Nodes", Number, 4, ""),
    column("Hadoop", Rest, 7, ""),
];

const QUEUES: &[Column] = &[
    column("Queue", Text, 0, ""),
    column("Of guarantee", Number, 0, ""),
    column("Used", Number, 1, ""),
    column("Pending", Number, 2, ""),
    column("Min", Number, 4, ""),
    column("Max", Number, 5, ""),
    column("Cores", Number, 6, ""),
    column("Apps", Number, 3, ""),
    column("State", Rest, 7, ""),
];

const APPLICATIONS: &[Column] = &[
    column("Application", Text, 0, "id"),
    column("Member", Text, 1, "cluster"),
    column("User", Text, 2, "user"),
    column("Queue", Text, 5, "queue"),
    column("State", Text, 4, "state"),
    column("Memory", Number, 3, "memory"),
    column("Cores", Number, 8, "vcores"),
    column("Time", Number, 6, "elapsed"),
    column("Progress", Number, 7, "progress"),
    column("Name", Rest, 0, "name"),
];

impl Pane {
    pub const ALL: [Self; 3] = [Self::Members, Self::Queues, Self::Applications];

    pub fn title(self) -> &'static str {
        ["Members", "Queues", "Applications"][self as usize]
    }

    pub fn columns(self) -> &'static [Column] {
        [MEMBERS, QUEUES, APPLICATIONS][self as usize]
    }

    pub fn feeds(self) -> &'static [Feed] {
        match self {
            Self::Members => &[Feed::Clusters, Feed::Load],
            Self::Queues => &[Feed::Queues],
            Self::Applications => &[Feed::Applications],
        }
    }

    /// With the number of rows that the gateway has. `None` until it has answered.
    pub fn rows(self, snapshot: &Snapshot) -> Option<(Vec<Vec<Cell>>, usize)> {
        let mut rows = Vec::new();
        match self {
            Self::Members => {
                let load = |it: &Cluster| snapshot.load.as_ref()?.clusters.get(&it.name)?.latest;
                rows.extend(snapshot.clusters.as_ref()?.clusters.iter().map(|it| member(it, load(it))));
            }
            Self::Queues => add_queues(&snapshot.queues.as_ref()?.root, &mut rows),
            Self::Applications => {
                let listing = snapshot.applications.as_ref()?;
                return Some((listing.rows.iter().map(application).collect(), listing.matching));
            }
        }
        let count = rows.len();
        Some((rows, count))
    }
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self::valued(text, 0.0)
    }

    fn valued(text: &str, value: f64) -> Self {
        Self { text: printable(text), style: Style::new(), value }
    }

    /// `share` may exceed 1, as a queue may use more than its guarantee.
    fn bar(share: f64) -> Self {
        let full = "█".repeat((share * 10.0).round().min(10.0) as usize);
        Self::valued(&format!("{full:░<10} {:3.0}%", share * 100.0), share)
    }

    fn styled(self, style: impl Into<Style>) -> Self {
        Self { style: style.into(), ..self }
    }
}

fn member(cluster: &Cluster, load: Option<Sample>) -> Vec<Cell> {
    let health = match (cluster.health.as_str(), cluster.intent.as_str()) {
        ("up", "active") => Cell::text("up").styled(GOOD),
        ("up", intent) | (_, intent @ "disabled") => Cell::text(intent).styled(WARNING),
        (health, _) => Cell::text(health).styled(BAD),
    };
    // The last sample of a member that is not being read says nothing of the present.
    let figures =
        match load.filter(|_| matches!(cluster.health.as_str(), "up" | "degraded") && cluster.intent != "disabled") {
            Some(it) => [
                load_bar(it.used_mb, it.total_mb),
                memory(it.total_mb),
                load_bar(it.used_vcores, it.total_vcores),
                count(it.total_vcores),
                count(it.running),
                count(it.waiting),
                count(it.nodes),
            ],
            None => std::array::from_fn(|_| absent()),
        };
    let last = match cluster.resource_managers.iter().find_map(|rm| rm.error.as_deref()) {
        Some(error) => Cell::text(error).styled(BAD),
        None => Cell::text(cluster.version.as_deref().unwrap_or_default()),
    };
    [Cell::text(&cluster.name), health].into_iter().chain(figures).chain([last]).collect()
}

fn add_queues(queue: &Queue, rows: &mut Vec<Vec<Cell>>) {
    let [used, pending, min, max] = [&queue.used, &queue.pending, &queue.min, &queue.max].map(|it| it.memory_mb());
    let share = (min > 0).then(|| used as f64 / min as f64);
    rows.push(vec![
        Cell::text(&queue.path),
        share.map_or_else(absent, |it| Cell::bar(it).styled(if it > 1.0 { WARNING } else { GOOD })),
        memory(used),
        memory(pending).styled(if pending > 0 { WARNING } else { Color::Reset }),
        memory(min),
        memory(max),
        count(queue.used.vcores()),
        count(queue.applications),
        Cell::text(&queue.state),
    ]);
    queue.queues.iter().for_each(|child| add_queues(child, rows));
}

fn application(it: &Application) -> Vec<Cell> {
    let seconds = it.elapsed.max(0) / 1000;
    vec![
        Cell::text(&it.id),
        Cell::text(&it.cluster),
        Cell::text(&it.user),
        Cell::text(&it.queue),
        Cell::text(&it.state).styled(if it.state == "RUNNING" { GOOD } else { WARNING }),
        memory(it.memory_mb),
        count(it.vcores),
        Cell::valued(&format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60), it.elapsed as f64),
        Cell::bar(it.progress / 100.0),
        Cell::text(&it.name),
    ]
}

fn load_bar(used: i64, total: i64) -> Cell {
    match used as f64 / total as f64 {
        _ if total <= 0 => absent(),
        share @ ..0.75 => Cell::bar(share).styled(GOOD),
        share @ ..0.9 => Cell::bar(share).styled(WARNING),
        share => Cell::bar(share).styled(BAD),
    }
}

fn memory(mb: i64) -> Cell {
    let units = [("P", 1 << 30), ("T", 1 << 20), ("G", 1 << 10)];
    let text = match units.into_iter().find(|(_, size)| mb >= *size) {
        Some((unit, size)) => format!("{:.1}{unit}", mb as f64 / size as f64),
        None if mb > 0 => format!("{mb}M"),
        None => "0".to_owned(),
    };
    Cell::valued(&text, mb as f64)
}

fn count(number: i64) -> Cell {
    Cell::valued(&number.max(0).to_string(), number as f64)
}

fn absent() -> Cell {
    Cell::valued("-", f64::NEG_INFINITY).styled(Modifier::DIM)
}
