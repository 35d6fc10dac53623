//! A whole config folder, from a gateway's `/conf`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use yarn_api::Conf;
use yarn_api::error::RemoteError;
use yarn_api::rest::Reply;

use crate::cli::connection::{self, Connection, LONGEST_ANSWER};
use crate::cli::{Failure, say};
use crate::model::MISSING_HEADER;
use crate::site::file_of;

const TIMEOUT: Duration = Duration::from_secs(30);
/// Only a file that says this is written over.
const MARK: &str = "Written by heddle client-config, which writes over it.";
const XML_FILES: [&str; 4] = ["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];

pub async fn fetch(url: &str, connection: &Connection) -> Result<Conf, Failure> {
    let request = connection.client(url.starts_with("https:"))?.get(format!("{url}/conf?format=json&partial=false"));
    let response =
        connection::send(request.timeout(TIMEOUT)).await.map_err(|it| format!("{url} gives no settings: {it}"))?;
    let missing = response.headers().get(MISSING_HEADER).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let (status, body) = (response.status(), connection::body(response, LONGEST_ANSWER).await?);
    if !status.is_success() {
        return Err(format!("{url} gives no settings: {:.500}", Reply::new(status, body).message()).into());
    }
    if let Some(missing) = missing {
        tracing::warn!("the config lacks the settings of some clusters ({missing}): `heddle check` says why");
    }
    Ok(Conf::read(&body)?)
}

pub fn write(folder: &Path, conf: &Conf) -> Result<(), Failure> {
    let mut files: BTreeMap<_, Conf> = XML_FILES.map(|name| (name, Conf::default())).into();
    for (key, value) in &conf.0 {
        files.entry(file_of(key)).or_default().set(key, value);
    }
    let is_another = |path: &Path| fs::read(path).is_ok_and(|old| !String::from_utf8_lossy(&old).contains(MARK));
    if let Some(path) = files.keys().map(|name| folder.join(name)).find(|path| is_another(path)) {
        return Err(
            format!("{} was not written by this command: move it, or name another folder", path.display()).into()
        );
    }
    fs::create_dir_all(folder).map_err(|error| format!("{}: cannot be made: {error}", folder.display()))?;
    for (name, conf) in files {
        let text = match XML_FILES.contains(&name) {
            true => format!(
                "<?xml version=\"1.0\"?>\n<!-- {MARK} -->\n<configuration>\n{}</configuration>\n",
                conf.to_xml()
            ),
            false => {
                let line =
                    |(key, value): (&String, &String)| format!("{key} {}\n", value.replace(char::is_control, " "));
                format!("# {MARK}\n{}", String::from_iter(conf.0.iter().map(line)))
            }
        };
        let path = folder.join(name);
        fs::write(&path, text).map_err(|error| format!("{}: cannot be written: {error}", path.display()))?;
        say(path.display());
    }
    Ok(())
}
