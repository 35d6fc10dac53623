//! The Router's store, read through the only three calls that this file makes: `exists`, `getChildren` and `getData`.

use std::time::Duration;

use futures::stream::{self, Stream, StreamExt, TryStreamExt};
use prost::Message;
use zookeeper_client::{Client, Error as ZkError};

use super::records::{Membership, Policy};
use super::{Error, Findings};
use crate::store::Millis;

const SESSION: Duration = Duration::from_secs(30);
const CONNECTING: Duration = Duration::from_secs(10);
const ANSWER: Duration = Duration::from_secs(120);
const TRIES: usize = 3;
const IN_FLIGHT: usize = 128;
/// ZooKeeper lists a folder in one piece, so this bounds the memory.
const MAX_CHILDREN: i32 = 5_000_000;
/// The folder of applications whose ids are split, as `SPLIT/<n>/<all but n characters>/<those characters>`.
const SPLIT: &str = "HIERARCHIES";

/// A line of Hadoop's `hadoop.zk.auth`, such as `digest:USER:PASSWORD`.
pub struct Login {
    scheme: String,
    secret: String,
}

pub struct RouterStore {
    client: Client,
    root: String,
}

/// A znode that holds a home.
pub struct Entry {
    /// The id of the application or reservation.
    pub id: String,
    pub value: Vec<u8>,
    pub created: Millis,
}

impl Login {
    pub fn parse(line: &str) -> Result<Self, &'static str> {
        let (scheme, secret) = line.trim().split_once(':').ok_or("write ZooKeeper's login as digest:USER:PASSWORD")?;
        Ok(Self { scheme: scheme.to_owned(), secret: secret.to_owned() })
    }
}

impl RouterStore {
    pub async fn connect(servers: &str, root: &str, login: Option<&Login>) -> Result<Self, Error> {
        let mut connector = Client::connector().with_session_timeout(SESSION).with_fail_eagerly();
        if let Some(Login { scheme, secret }) = login {
            connector = connector.with_auth(scheme, secret.as_bytes());
        }
        let connecting = connector.with_connection_timeout(CONNECTING).connect(servers);
        let client = connecting.await.map_err(|error| {
            let advice = match error {
                ZkError::AuthFailed => "check the login",
                _ => "give the servers of the Router's hadoop.zk.address",
            };
            Error::ZooKeeper(format!("cannot connect to ZooKeeper at {servers} ({error}): {advice}"))
        })?;
        Ok(Self { client, root: format!("/{}", root.trim_matches('/')).trim_end_matches('/').to_owned() })
    }

    pub async fn memberships(&self, findings: &mut Findings) -> Result<Vec<Membership>, Error> {
        self.records("memberships", findings).await
    }

    pub async fn policies(&self, findings: &mut Findings) -> Result<Vec<Policy>, Error> {
        self.records("policies", findings).await
    }

    /// How many delegation tokens the Router has issued and not yet dropped.
    pub async fn tokens(&self) -> Result<i32, Error> {
        self.count("router_rm_dt_secret_manager_root/router_rm_delegation_tokens_root").await
    }

    /// Every application's and reservation's znode. One that is deleted meanwhile is passed over.
    pub async fn homes(&self) -> Result<impl Stream<Item = Result<Entry, Error>>, Error> {
        // Each folder, with the start of the ids in it.
        let mut folders = vec![("reservation".to_owned(), String::new()), ("applications".to_owned(), String::new())];
        for split in self.children(&format!("applications/{SPLIT}")).await? {
            let split = format!("applications/{SPLIT}/{split}");
            folders.extend(self.children(&split).await?.into_iter().map(|start| (format!("{split}/{start}"), start)));
        }
        let paths = stream::iter(folders).then(async |(folder, start)| {
            let names = self.children(&folder).await?.into_iter().filter(|name| name != SPLIT);
            Ok::<_, Error>(stream::iter(
                names.map(move |name| Ok((format!("{folder}/{name}"), format!("{start}{name}")))),
            ))
        });
        let entries = paths.try_flatten().map_ok(move |(path, id): (String, String)| async move {
            Ok(self.value(&path).await?.map(|(value, created)| Entry { id, value, created }))
        });
        Ok(entries.try_buffered(IN_FLIGHT).try_filter_map(async |entry| Ok(entry)))
    }

    async fn records<M: Message + Default>(&self, folder: &str, findings: &mut Findings) -> Result<Vec<M>, Error> {
        let mut records = Vec::new();
        for name in self.children(folder).await? {
            let path = format!("{folder}/{name}");
            match self.value(&path).await?.map(|(value, _)| (value.is_empty(), M::decode(value.as_slice()))) {
                Some((false, Ok(record))) => records.push(record),
                Some(_) => findings.unreadable.push(format!("The znode {}/{path} cannot be decoded.", self.root)),
                None => {}
            }
        }
        Ok(records)
    }

    async fn count(&self, path: &str) -> Result<i32, Error> {
        let stat = self.call(path, async |path| self.client.check_stat(path).await).await?;
        Ok(stat.flatten().map_or(0, |stat| stat.num_children))
    }

    /// Sorted, and none for a folder that does not exist.
    async fn children(&self, path: &str) -> Result<Vec<String>, Error> {
        let count = self.count(path).await?;
        if count > MAX_CHILDREN {
            let (root, hint) = (&self.root, "have the Router delete the homes of ended applications");
            let problem = format!("{root}/{path} has {count} znodes, and at most {MAX_CHILDREN} are read: {hint}");
            return Err(Error::ZooKeeper(problem));
        }
        let mut names = self.call(path, async |path| self.client.list_children(path).await).await?.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    async fn value(&self, path: &str) -> Result<Option<(Vec<u8>, Millis)>, Error> {
        let found = self.call(path, async |path| self.client.get_data(path).await).await?;
        Ok(found.map(|(value, stat)| (value, stat.ctime)))
    }

    /// `None` if there is no such znode. The client connects again by itself, but fails the calls that were under way.
    async fn call<T>(&self, path: &str, call: impl AsyncFn(&str) -> Result<T, ZkError>) -> Result<Option<T>, Error> {
        let path = format!("{}/{path}", self.root);
        let mut tries = 1;
        let (error, advice) = loop {
            match tokio::time::timeout(ANSWER, call(&path)).await.unwrap_or(Err(ZkError::Timeout)) {
                Ok(answer) => return Ok(Some(answer)),
                Err(ZkError::NoNode) => return Ok(None),
                Err(ZkError::ConnectionLoss | ZkError::Throttled | ZkError::Custom(_)) if tries < TRIES => tries += 1,
                Err(error @ (ZkError::NoAuth | ZkError::AuthFailed)) => {
                    break (error, "give a login that may read it, with --auth-file");
                }
                Err(error @ ZkError::BadArguments(_)) => break (error, "check --root"),
                Err(error) => break (error, "see its log, and run the import again"),
            }
        };
        Err(Error::ZooKeeper(format!("ZooKeeper does not give {path} ({error}): {advice}")))
    }
}
