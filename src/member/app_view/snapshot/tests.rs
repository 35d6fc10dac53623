use std::collections::VecDeque;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use yarn_api::{AppState, ApplicationId};

use super::*;

/// An RM whose applications start, end and are evicted, also between the calls of one round.
struct Model {
    random: StdRng,
    began: Instant,
    live: Vec<App>,
    /// In the order of eviction.
    ended: VecDeque<App>,
    keeps: usize,
    submitted: i32,
    changes_between_calls: bool,
    listed_ended: usize,
    /// The number of one that no list shows.
    hidden: Option<i32>,
}

impl Model {
    fn new(seed: u64, keeps: usize) -> Mutex<Self> {
        let (live, ended, submitted, changes_between_calls, listed_ended, hidden) = Default::default();
        let (random, began) = (StdRng::seed_from_u64(seed), Instant::now());
        Mutex::new(Self { random, began, live, ended, keeps, submitted, changes_between_calls, listed_ended, hidden })
    }

    fn now(&self) -> Millis {
        1_000_000 + store::millis(self.began.elapsed())
    }

    fn submit(&mut self) {
        self.submitted += 1;
        let id = Some(ApplicationId { timestamp: 1, sequence: self.submitted });
        self.live.push(App { id, state: Some(AppState::Running), started: self.now(), ..App::default() });
    }

    fn end(&mut self, index: usize, delay: Millis) {
        let app = self.live.swap_remove(index);
        let finished = app.started.max(self.now() - delay);
        self.ended.push_back(App { state: Some(AppState::Finished), finished, ..app });
        self.ended.drain(..self.ended.len().saturating_sub(self.keeps));
    }

    fn change(&mut self) {
        let index = self.random.random_range(0..self.live.len().max(1));
        match self.random.random_range(0..100) {
            // A recovery orders the ended ones by id.
            0 => self.ended.make_contiguous().sort_by_key(|app| app.id),
            1 if self.random.random_bool(0.1) => (self.live, self.ended) = Default::default(),
            _ if self.live.is_empty() => self.submit(),
            ..50 => self.submit(),
            50..55 => self.end(index, 20_000),
            _ => self.end(index, 0),
        }
    }

    fn called(&mut self) {
        while self.changes_between_calls && self.random.random_bool(0.5) {
            self.change();
        }
    }

    fn all(&self) -> Vec<App> {
        sorted(self.live.iter().chain(&self.ended))
    }
}

impl Source for Mutex<Model> {
    fn encoding(&self) -> Encoding {
        Encoding::Json
    }

    fn sees_all(&self) -> bool {
        self.lock().hidden.is_none()
    }

    async fn count(&self) -> Result<(usize, usize), Problem> {
        let mut rm = self.lock();
        rm.called();
        Ok((rm.live.len(), rm.ended.len()))
    }

    async fn list(&self, filter: AppFilter) -> Result<Vec<Record<App>>, Problem> {
        let mut rm = self.lock();
        rm.called();
        let is_shown = |app: &App| app.id.map(|id| id.sequence) != rm.hidden;
        let listed: Vec<_> = rm.all().into_iter().filter(|app| filter.admits(app) && is_shown(app)).collect();
        rm.listed_ended += listed.iter().filter(|app| app.has_ended()).count();
        Ok(listed.into_iter().map(|app| Record::new(app, "{}".into())).collect())
    }
}

fn sorted<'a>(apps: impl Iterator<Item = &'a App>) -> Vec<App> {
    let mut apps: Vec<_> = apps.cloned().collect();
    apps.sort_by_key(|app| app.id);
    apps
}

fn all(snapshot: &Snapshot) -> Vec<App> {
    sorted(snapshot.segments(true).flat_map(|segment| &segment.records).map(|record| &record.facts))
}

async fn round(last: &Snapshot, rm: &Mutex<Model>) -> Result<Snapshot, Problem> {
    match last.next(rm).await? {
        Some(next) => Ok(next),
        None => Snapshot::load(rm).await,
    }
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_equals_a_whole_fetch_and_loses_nothing_to_a_race() {
    for seed in 0..20 {
        let rm = Model::new(seed, 60);
        let mut snapshot = Snapshot::load(&rm).await.unwrap();
        for step in 0..300 {
            let (changes, pause, races) = {
                let random = &mut rm.lock().random;
                (random.random_range(0..12), random.random_range(1..4000), random.random_bool(0.3))
            };
            (0..changes).for_each(|_| rm.lock().change());
            tokio::time::advance(Duration::from_millis(pause)).await;
            let before = rm.lock().all();
            rm.lock().changes_between_calls = races;

            let Ok(next) = round(&snapshot, &rm).await else {
                assert!(races, "seed {seed}, step {step}");
                continue;
            };

            let (seen, after) = (all(&next), rm.lock().all());
            let has = |apps: &[App], app: &App| apps.iter().any(|other| other.id == app.id);
            let apart =
                |all: &[App], others: &[App]| Vec::from_iter(all.iter().filter(|it| !others.contains(it)).cloned());
            assert!(
                races || seen == after,
                "seed {seed}, step {step}: {:?} {:?}",
                apart(&seen, &after),
                apart(&after, &seen)
            );
            assert!(before.iter().all(|app| has(&seen, app) || !has(&after, app)), "seed {seed}, step {step}");
            snapshot = next;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn ended_applications_are_not_fetched_again() {
    let rm = Model::new(0, 1000);
    for _ in 0..1000 {
        rm.lock().submit();
        rm.lock().end(0, 0);
        tokio::time::advance(Duration::from_secs(1)).await;
    }
    let mut snapshot = Snapshot::load(&rm).await.unwrap();
    tokio::time::advance(Duration::from_secs(10)).await;
    snapshot = round(&snapshot, &rm).await.unwrap();
    rm.lock().listed_ended = 0;

    snapshot = round(&snapshot, &rm).await.unwrap();
    assert_eq!(rm.lock().listed_ended, 0);

    rm.lock().submit();
    rm.lock().end(0, 0);
    snapshot = round(&snapshot, &rm).await.unwrap();
    assert_eq!(all(&snapshot), rm.lock().all());
    assert_eq!(rm.lock().listed_ended, 1 + EVICTION_MARGIN);
}

#[tokio::test(start_paused = true)]
async fn an_eviction_does_not_make_up_for_an_application_that_is_hidden() {
    let rm = Model::new(0, 1);
    let run_one = async || {
        rm.lock().submit();
        rm.lock().end(0, 0);
        tokio::time::advance(Duration::from_secs(10)).await;
    };
    run_one().await;
    let snapshot = Snapshot::load(&rm).await.unwrap();
    tokio::time::advance(Duration::from_secs(10)).await;
    let snapshot = round(&snapshot, &rm).await.unwrap();

    run_one().await;
    rm.lock().submit();
    rm.lock().hidden = Some(3);

    assert_eq!(round(&snapshot, &rm).await.err(), Some(Problem::no_admin()));
}
