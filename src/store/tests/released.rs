//! Stores that earlier releases wrote.

use base64::prelude::{BASE64_STANDARD, Engine};
use sqlx::SqliteConnection;

use super::*;

impl Site {
    async fn load(&self, dump: &'static str) {
        if self.url.starts_with("sqlite:") {
            let mut connection = SqliteConnection::connect(&format!("{}?mode=rwc", self.url)).await.unwrap();
            sqlx::raw_sql(dump).execute(&mut connection).await.unwrap();
        } else {
            sqlx::raw_sql(dump).execute(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap();
        }
    }
}

/// The home's name, its counts, and whose job it is.
async fn describe(store: &Store, id: &str) -> String {
    match store.placement_state(id.parse().unwrap()).await.unwrap() {
        PlacementState::Bound(cluster, home) => {
            let name = store.clusters().await.unwrap().name_of(&cluster);
            let user = home.placement().map_or("-".into(), |placement| placement.job.user);
            format!("{name} {} {} {} {user}", home.attempts, home.refusals, home.accepted)
        }
        other => format!("{other:?}"),
    }
}

pub async fn a_store_of_format_1_opens_whole(site: Site) {
    site.load(include_str!("../../../tests/recordings/store/format-1.sql")).await;

    let store = site.open().await;

    for (id, placement_state) in [
        ("application_1798603259444_0001", "Retired"),
        ("application_1798603259444_0002", "east 1 0 true alice"),
        ("application_1798603259444_0003", "west 1 0 true bob"),
        ("application_1798603259444_0004", "east 1 1 false alice"),
        ("application_1798603259444_0005", "west 1 0 false alice"),
        ("application_1798603259444_0006", "Retired"),
        ("application_1798603259444_0007", "Unknown"),
        ("reservation_1798603259444_0008", "west 1 0 true alice"),
        ("application_77_0001", "west 1 0 true -"),
        ("application_77_0002", "east 1 0 false -"),
    ] {
        assert_eq!(describe(&store, id).await, placement_state, "{id}");
    }
    assert!(store.record_of("application_77_0002".parse().unwrap()).await.is_imported());
    assert_eq!(store.homes(None, None, 99).await.unwrap().len(), 9);
    assert_eq!(store.homes(Some("bob"), None, 99).await.unwrap().len(), 1);
    assert!(store.new_key().await > "application_1798603268788_0001".parse().unwrap());

    for (member, start, intent) in
        [("east", 1, Intent::Active), ("west", 2, Intent::Draining), ("south", 3, Intent::Disabled)]
    {
        assert_eq!(store.register(member, member, start).await.id, id(member));
        assert_eq!(store.clusters().await.unwrap().intent(&id(member)), intent);
    }

    let trail = store.audit(&AuditFilter::default(), 99).await.unwrap();
    assert!(trail.iter().map(|record| record.sequence).eq((1..=18).rev()));
    assert_eq!([&trail[4].user, &trail[4].action, &trail[4].subject], ["admin", "drain", "west"]);
    assert_eq!(store.record(AuditRecord::default()).await.unwrap().sequence, 19);

    let cookie_key = BASE64_STANDARD.encode(store.keys().unwrap().cookie);
    assert_eq!(cookie_key, "lo+dl7VWXj7z+xIVJT+Omys1yZu9L3o+G1LO7vdN6dM=");
    let key_of = async |serial| store.key_of_token(1_798_588_800, serial).await.unwrap();
    let in_force = key_of(0xa91f_b105_9dca_9efc_15ff_cd74_e810_0230).await.unwrap();
    assert_eq!(BASE64_STANDARD.encode(in_force), "KnloHDGYIylMHm1SuT9c68Wcq+qH6ohc0xZfYp1EKK8=");
    assert_eq!(key_of(0x574e_df9e_8e30_a247_9595_0d6e_534d_53ad).await, None, "it was cancelled");
}
