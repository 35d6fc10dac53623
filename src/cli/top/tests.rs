use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use serde_json::{Value, json};

use super::controls::{Controls, Paging};
use super::feeds::{Feed, FeedUpdate, Snapshot};
use super::screen::{draw, write_plain};
use crate::cli::remote::Answer;

const HOSTILE: &str = "\u{1b}]0;x\u{7}\u{9b}2J\r\n\u{202e}漢字👩‍🔬";

fn heard(feed: Feed, document: Value) -> FeedUpdate {
    FeedUpdate { feed, answer: Ok(Answer { document, missing: None }) }
}

/// Application N has N gigabytes, and `text` stands wherever a user or an RM chooses the words.
fn snapshot(applications: usize, text: &str) -> Snapshot {
    let member = |name, health, error: Option<&str>| {
        let rms = [json!({ "url": "http://rm", "error": error })];
        json!({ "name": name, "health": health, "intent": "active", "version": "3.4.2", "resource_managers": rms })
    };
    let latest = json!({ "latest": {
        "used_mb": 2048, "total_mb": 4096, "used_vcores": 1, "total_vcores": 10, "running": 3, "waiting": 0, "nodes": 2,
    }});
    let queue = |path: String, used: i64, queues: Value| {
        let [used, pending, min, max] = [used, 0, 1024, 4096].map(|mb| json!({ "memory-mb": mb, "vcores": 1 }));
        json!({ "path": path, "state": "RUNNING", "applications": 3, "queues": queues,
                "used": used, "pending": pending, "min": min, "max": max })
    };
    let application = |number: usize| {
        json!({ "id": format!("application_1_{number:04}"), "cluster": "east", "name": text, "user": text, "queue": text,
                "state": "RUNNING", "progress": 30.0, "elapsed": 3_723_000, "memory_mb": 1024 * number, "vcores": 1 })
    };
    let root = queue("root".into(), 512, json!([queue(format!("root.{text}"), 2048, json!([]))]));
    let rows: Vec<_> = (1..=applications).map(application).collect();
    let mut snapshot = Snapshot::default();
    for update in [
        heard(Feed::Clusters, json!({ "clusters": [member("east", "up", None), member("west", "down", Some(text))] })),
        heard(Feed::Load, json!({ "clusters": { "east": latest, "west": latest } })),
        heard(Feed::Queues, json!({ "root": root })),
        heard(Feed::Applications, json!({ "matching": applications, "rows": rows })),
    ] {
        snapshot.take(update);
    }
    snapshot
}

fn plain(snapshot: &Snapshot) -> String {
    let mut text = Vec::new();
    write_plain(&mut text, snapshot).unwrap();
    String::from_utf8(text).unwrap()
}

/// A wide character is followed by a space, for the second cell that it covers.
fn screen_after(snapshot: &Snapshot, keys: &[KeyCode], (width, height): (u16, u16)) -> Vec<String> {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let mut show = |controls: &Controls| {
        let mut paging = Paging::default();
        terminal.draw(|frame| paging = draw(frame, "http://gateway", snapshot, controls)).unwrap();
        paging
    };
    let press = |controls: Controls, key: &KeyCode| controls.press((*key).into(), show(&controls)).unwrap();
    let controls = keys.iter().fold(Controls::default(), press);
    show(&controls);
    let line = |y| (0..width).map(|x| terminal.backend().buffer()[(x, y)].symbol()).collect::<String>();
    (0..height).map(|y| line(y).trim_end().to_owned()).collect()
}

/// The numbers of the applications on a screen with room for three.
fn listed_after(keys: &[KeyCode]) -> Vec<usize> {
    let screen = screen_after(&snapshot(12, "etl"), &[&[KeyCode::Char('4')], keys].concat(), (120, 8));
    screen.iter().filter_map(|line| line.strip_prefix("application_1_")?[..4].parse().ok()).collect()
}

#[test]
fn a_snapshot_has_every_pane_and_no_old_figures_of_a_member_that_is_down() {
    let expected = "\
Members (2)
Member▲  Health           Memory    Of            Cores  Of  Running  Waiting  Nodes  Hadoop
east     up      █████░░░░░  50%  4.0G  █░░░░░░░░░  10%  10        3        0      2  3.4.2
west     down                  -     -                -   -        -        -      -  etl

Queues (2)
Queue▲       Of guarantee  Used  Pending   Min   Max  Cores  Apps  State
root      █████░░░░░  50%  512M        0  1.0G  4.0G      1     3  RUNNING
root.etl  ██████████ 200%  2.0G        0  1.0G  4.0G      1     3  RUNNING

Applications (2)
Application         Member  User  Queue  State    Memory▼  Cores     Time         Progress  Name
application_1_0002  east    etl   etl    RUNNING     2.0G      1  1:02:03  ███░░░░░░░  30%  etl
application_1_0001  east    etl   etl    RUNNING     1.0G      1  1:02:03  ███░░░░░░░  30%  etl
";

    assert_eq!(plain(&snapshot(2, "etl")), expected);
    assert_eq!(screen_after(&snapshot(2, "etl"), &[], (120, 17))[2..16], expected.lines().collect::<Vec<_>>());
}

#[test]
fn a_pane_without_rows_keeps_its_header() {
    assert!(plain(&snapshot(0, "etl")).ends_with("Memory▼  Cores  Time  Progress  Name\n"));
}

#[test]
fn text_that_is_cut_ends_in_an_ellipsis() {
    let row = |width| screen_after(&snapshot(1, "漢字漢字"), &[KeyCode::Char('4')], (width, 6)).swap_remove(4);

    assert_eq!(row(35), "application_1_0001     1.0G  漢 字 …");
    assert_eq!(row(10), "applicati…");
}

#[test]
fn any_text_fits_any_screen_and_cannot_steer_it() {
    let snapshot = snapshot(5, &HOSTILE.repeat(3));
    for size in [(0, 0), (1, 1), (7, 3), (33, 11), (80, 24), (81, 12), (300, 100)] {
        for view in '1'..='4' {
            let screen = screen_after(&snapshot, &[KeyCode::Char(view), KeyCode::End], size);

            for line in screen {
                assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{line}");
            }
        }
    }
    assert!(screen_after(&snapshot, &[], (300, 100)).concat().contains(r"\u{1b}]0;x\u{7}\u{9b}2J\r\n\u{202e}漢"));
}

#[test]
fn keys_sort_and_scroll_within_the_list() {
    use KeyCode::{Char, Down, End, Home, PageDown, Right, Up};

    assert_eq!(listed_after(&[]), [12, 11, 10]);
    assert_eq!(listed_after(&[Char('r')]), [1, 2, 3]);
    assert_eq!(listed_after(&[Right; 5]), [1, 2, 3]);
    assert_eq!(listed_after(&[Up, Down, PageDown]), [8, 7, 6]);
    assert_eq!(listed_after(&[End, Down, Up]), [4, 3, 2]);
    assert_eq!(listed_after(&[End, Home]), [12, 11, 10]);
}

#[test]
fn a_narrow_screen_keeps_the_column_that_is_sorted() {
    let header = |keys: &[KeyCode]| screen_after(&snapshot(1, "etl"), keys, (50, 8)).swap_remove(3);

    assert!(!header(&[KeyCode::BackTab]).contains("Cores"));
    assert!(header(&[KeyCode::BackTab, KeyCode::Right]).contains("Cores▼"));
}

#[test]
fn the_last_answer_stays_and_is_marked_until_the_gateway_is_back() {
    let mut snapshot = snapshot(1, "etl");

    snapshot.take(FeedUpdate { feed: Feed::Applications, answer: Err("no answer".into()) });
    let away = plain(&snapshot);
    let answer = Answer { document: json!({ "matching": 7, "rows": [] }), missing: Some("west=timeout".into()) };
    snapshot.take(FeedUpdate { feed: Feed::Applications, answer: Ok(answer) });

    assert!(away.contains("Applications (1)  STALE: no answer\n") && away.contains("application_1_0001"), "{away}");
    assert!(plain(&snapshot).contains("Applications (0 of 7)  without west=timeout\n"));
}
