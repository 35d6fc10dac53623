//! A Hadoop configuration with its values filled in, as a daemon's `/conf` shows it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::json::Json;
use crate::rest::Unreadable;
use crate::xml::escape;

const REDACTED: &str = "<redacted>";
/// A name with one of these in it is taken to hold a secret.
const SECRET_WORDS: [&str; 8] = ["password", "passwd", "pwd", ".sas.", "secret", "credential", "oauth", "account.key"];
const SECRET_ENDINGS: [&str; 5] = ["sig", "key", "token", "auth", "pass"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conf(pub BTreeMap<String, String>);

impl Conf {
    /// Reads the JSON of `/conf` or `/conf?name=`, or their XML once it is turned into JSON.
    pub fn read(document: &[u8]) -> Result<Self, Unreadable> {
        let document = Json::parse(str::from_utf8(document)?)?;
        let listed = document.list("properties").chain(document.list("property"));
        let pairs = listed.chain(document.get("configuration").list("property")).filter_map(|property| {
            let name = ["key", "name"].into_iter().map(|key| property.get(key).text()).find(|name| !name.is_empty())?;
            Some((name.to_owned(), property.get("value").text().to_owned()))
        });
        Some(Self(pairs.collect())).filter(|conf| !conf.0.is_empty()).ok_or(Unreadable::Shape("properties"))
    }

    /// As in Hadoop, an empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The items of a value that commas divide.
    pub fn list<'c>(&'c self, name: &str) -> impl Iterator<Item = &'c str> + use<'c> {
        self.get(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn starting_with<'c>(&'c self, prefix: &str) -> impl Iterator<Item = (&'c str, &'c str)> {
        let from_prefix = self.0.range(prefix.to_owned()..).map(|(name, value)| (name.as_str(), value.as_str()));
        from_prefix.take_while(move |(name, _)| name.starts_with(prefix))
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// An RM hides only the names that its own config lists, and older ones hide none.
    pub fn redact(&mut self) {
        for (_, value) in self.0.iter_mut().filter(|(name, value)| Self::is_secret(name, value)) {
            REDACTED.clone_into(value);
        }
    }

    /// A value can hold a secret under any name: in a URL, in an environment, or among a JVM's options.
    pub fn is_secret(name: &str, value: &str) -> bool {
        let has_login = |rest: &str| {
            let login = rest.split([',', ' ']).next().and_then(|url| url.split_once('@'));
            login.is_some_and(|(login, _)| login.contains(':'))
        };
        let parts = || value.split([',', ' ', ';', '&', '?', '\n']);
        let mut assigned = parts().flat_map(|part| part.rsplit('=').skip(1));
        let is_jdbc_login = |part: &str| part.starts_with("jdbc:") && part.contains('@');
        value == REDACTED
            || is_secret_name(name)
            || value.split("://").skip(1).any(has_login)
            || parts().any(is_jdbc_login)
            || assigned.any(is_secret_name)
    }

    pub fn to_json(&self) -> Json<'_> {
        let properties = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).map(|(name, value)| {
            Json::object([("key", name.into()), ("value", value.into()), ("isFinal", Json::Bool(false))])
        });
        Json::Array(properties.collect())
    }

    /// The `<property>` elements.
    pub fn to_xml(&self) -> String {
        self.0.iter().fold(String::new(), |mut xml, (name, value)| {
            let (name, value) = (escape(name), escape(value));
            _ = writeln!(xml, "  <property>\n    <name>{name}</name>\n    <value>{value}</value>\n  </property>");
            xml
        })
    }
}

impl<Name: Into<String>, Value: Into<String>> FromIterator<(Name, Value)> for Conf {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_the_page_reads_alike() {
        for document in [
            r#"{"properties":[{"key":"a","value":"1","isFinal":false}]}"#,
            r#"{"property":{"key":"a","value":"1"}}"#,
            r#"{"configuration":{"property":{"name":"a","value":"1"}}}"#,
        ] {
            assert_eq!(Conf::read(document.as_bytes()).unwrap(), Conf::from_iter([("a", "1")]));
        }
        for document in ["", "<html>", "{}", r#"{"properties":[1,{"value":"x"}]}"#] {
            assert!(Conf::read(document.as_bytes()).is_err(), "{document}");
        }
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_by_its_value() {
        for (name, value, is_secret) in [
            ("ssl.server.keystore.Password", "x", true),
            ("fs.azure.account.key.store.dfs.example", "x", true),
            ("hadoop.zk.auth", "digest:a:b", true),
            ("fs.defaultFS", "s3a://id:x/y@bucket", true),
            ("yarn.app.mapreduce.am.env", "A=1,AWS_SESSION_TOKEN=x", true),
            ("yarn.federation.state-store.sql.url", "jdbc:mysql://db/y?user=a&password=x", true),
            ("mapreduce.map.java.opts", "-Xmx1g -Dtrust.password=x", true),
            ("yarn.nodemanager.admin-env", "JAVA_TOOL_OPTIONS=-Ddb.pwd=x", true),
            ("store.url", "https://store.example/c?sv=1&sig=x", true),
            ("db.url", "jdbc:oracle:thin:user/x@db", true),
            ("fs.defaultFS", "abfs://data@store.example", false),
            ("mapreduce.job.hdfs-servers", "hdfs://a:8020,abfs://data@store.example", false),
            ("yarn.resourcemanager.principal", "rm/_HOST@EXAMPLE", false),
            ("hadoop.security.authentication", "kerberos", false),
        ] {
            assert_eq!(Conf::is_secret(name, value), is_secret, "{name}={value}");
        }
    }
}
