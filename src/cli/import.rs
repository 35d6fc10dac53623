//! `heddle import`: writes a config and fills the store from Hadoop's Router.

mod discover;
mod file;

use std::path::PathBuf;

use futures::future::join_all;

use self::file::ConfigFile;
use super::connection::Connection;
use super::{Failure, say, store, table};
use crate::import::{self, Findings, Login, Notes, RouterStore, Tally};
use crate::store::{Store, TransactionEnd};

const AUTH_VARIABLE: &str = "HEDDLE_ZOOKEEPER_AUTH";

#[derive(clap::Args)]
pub struct Arguments {
    /// The servers of the Router's hadoop.zk.address
    #[arg(long, value_name = "HOST:PORT[,HOST:PORT]")]
    zookeeper: String,
    /// The Router's yarn.federation.zk-state-store.parent-path
    #[arg(long, value_name = "PATH", default_value = "/federationstore")]
    root: String,
    /// A file that holds ZooKeeper's login, as digest:USER:PASSWORD [default: the login in HEDDLE_ZOOKEEPER_AUTH]
    #[arg(long, value_name = "FILE")]
    auth_file: Option<PathBuf>,
    /// The config to write. One that exists is kept, and names the store and the members
    #[arg(long, value_name = "FILE", default_value = "heddle.toml")]
    config: PathBuf,
    /// Replace a config that differs. The old one becomes FILE.old
    #[arg(long)]
    force: bool,
    /// Show the config and count the homes, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on without the records that cannot be read
    #[arg(long)]
    skip_unreadable: bool,
    #[command(flatten)]
    store: store::Options,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let then = if arguments.dry_run { TransactionEnd::RollBack } else { TransactionEnd::Commit };
    let file = ConfigFile::read(&arguments.config, arguments.force)?;
    let router = RouterStore::connect(&arguments.zookeeper, &arguments.root, arguments.login()?.as_ref()).await?;

    let mut findings = Findings::default();
    let mut members = import::members(router.memberships(&mut findings).await?, &mut findings);
    let routes = import::routes(router.policies(&mut findings).await?, &members, &mut findings);
    let Findings { mut notes, unreadable } = findings;
    if !unreadable.is_empty() && !arguments.skip_unreadable {
        let list: String = unreadable.iter().map(|it| format!("\n- {}", table::printable(it))).collect();
        let hint = "Nothing was written. Use --skip-unreadable to import the rest, and add these to the config by hand";
        return Err(format!("some of the Router's records cannot be read:{list}\n{hint}").into());
    }
    notes.extend(unreadable.into_iter().map(|record| format!("{record} It is left out.")));
    if members.is_empty() {
        report(&notes);
        let root = &arguments.root;
        return Err(format!("ZooKeeper has no usable cluster below {root}: name the Router's own with --root").into());
    }
    let discoveries = members.iter_mut().map(|member| discover::complete(member, &arguments.connection));
    notes.extend(join_all(discoveries).await.into_iter().flatten());
    if let tokens @ 1.. = router.tokens().await? {
        notes.push(format!("The Router's delegation tokens ({tokens}) are not valid at Heddle. Let their jobs end."));
    }

    let settings = file.store();
    // The store comes first, so that no config is left behind that names one which cannot be opened.
    let url = arguments.store.url(&settings)?;
    let store = match then {
        TransactionEnd::Commit => Some(Store::attach(&url).await?),
        TransactionEnd::RollBack => Store::existing(&url).await?,
    };
    let store = match store {
        Some(store) => store,
        None => Store::attach(Store::IN_MEMORY).await?,
    };
    let store_url = file.store_url(arguments.store.given(&settings))?;
    let password_file = arguments.store.password_file(&settings).map(|path| file.spell(path)).transpose()?;
    let text = import::config_text(&store_url, password_file.as_deref(), &members, &routes);
    let config = file.in_force(&text)?;
    if let Err(problem) = config.check_pool_key(url.starts_with("postgres")) {
        notes.push(format!("Add a key to the config before you start the gateway. {problem}."));
    }
    let verdict = file.save(&text, then)?;
    if arguments.dry_run {
        say(&text);
    }
    let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
    say(format_args!("Members:  {}\nRoutes:   {}\nConfig:   {verdict}", names.join(", "), routes.len()));

    let counterparts = import::counterparts(&members, &config);
    let copy = async {
        notes.extend(import::record_clusters(&members, &counterparts, &config, &store, then).await?);
        import::copy_homes(&router, &counterparts, &store, then).await
    };
    let copied = copy.await;
    store.close().await;
    let tally = copied.map_err(|error| format!("{error}. The homes that were copied so far stay"))?;
    let Tally { applications, reservations, new, known, moved, .. } = tally;
    say(format_args!("Homes:    {applications} of applications, {reservations} of reservations"));
    say(format_args!("Store:    {new} new, {known} known, {moved} moved"));
    notes.extend(tally.notes());
    report(&notes);
    if arguments.dry_run {
        say("\nThis was a dry run: nothing was written.");
    }
    match tally.unreadable() {
        count @ 1.. if !arguments.skip_unreadable => {
            Err(format!("{count} of the Router's homes cannot be read: use --skip-unreadable to do without them")
                .into())
        }
        _ => Ok(()),
    }
}

impl Arguments {
    fn login(&self) -> Result<Option<Login>, Failure> {
        let from_file = self.auth_file.as_deref().map(store::read_secret).transpose()?;
        let line = from_file.or_else(|| std::env::var(AUTH_VARIABLE).ok().filter(|line| !line.is_empty()));
        Ok(line.as_deref().map(Login::parse).transpose()?)
    }
}

fn report(notes: &Notes) {
    if !notes.is_empty() {
        say("\nNot carried over, or different now:");
    }
    for note in notes {
        say(format_args!("- {}", table::printable(note)));
    }
}
