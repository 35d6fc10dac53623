//! What a route's handler takes and gives.

use std::str::FromStr;

use hadoop_common::Exception;
use http::StatusCode;
use yarn_api::ApplicationId;
use yarn_api::json::Json;
use yarn_api::rest::{Query, Reply, Shape, application_id};

use crate::cluster::conf::items;
use crate::cluster::{App, Cluster, Size};
use crate::document::Value;

pub struct Call<'a> {
    pub user: &'a str,
    /// The path segments that stand for the route's `*`s.
    pub arguments: Vec<&'a str>,
    pub query: &'a Query,
    /// The request's document. XML has lost its root element, so it reads like JSON.
    pub body: Json<'a>,
    /// The manager's own HTTP address.
    pub web: &'a str,
    pub standby: bool,
}

/// Renders the next few elements of a list, until there are none.
pub type Pages = Box<dyn FnMut(&Cluster) -> Option<Vec<Value>> + Send>;

pub enum Answer {
    Whole(Reply),
    /// 202, with a `Location` below the API's root.
    Accepted(Reply, String),
    /// A list that can be too long to hold, or to render without letting other calls in.
    List([&'static str; 2], Pages),
}

pub type Outcome = Result<Answer, Reply>;

pub fn ok(shape: Shape, content: Value) -> Outcome {
    Ok(Answer::Whole(shape.close(content)))
}

/// Some routes answer with plain text, though they label it JSON or XML.
pub fn plain(status: StatusCode, text: impl Into<String>) -> Outcome {
    Ok(Answer::Whole(Reply::new(status, text.into())))
}

/// Lists the things with these keys. One that has gone when its turn comes is left out.
pub fn list<K: Send + 'static>(
    names: [&'static str; 2],
    keys: Vec<K>,
    render: impl Fn(&Cluster, K) -> Option<Value> + Send + 'static,
) -> Outcome {
    const PAGE: usize = 64;
    let mut keys = keys.into_iter();
    let pages = move |cluster: &Cluster| {
        (keys.len() > 0).then(|| keys.by_ref().take(PAGE).filter_map(|key| render(cluster, key)).collect())
    };
    Ok(Answer::List(names, Box::new(pages)))
}

pub fn bad_request(message: impl std::fmt::Display) -> Reply {
    Reply::bad_request(format!("java.lang.Exception: {message}"))
}

pub fn not_found(message: impl std::fmt::Display) -> Reply {
    Reply::not_found(format!("java.lang.Exception: {message}"))
}

pub fn forbidden(message: impl std::fmt::Display) -> Reply {
    Reply::forbidden(format!("java.lang.Exception: {message}"))
}

pub fn illegal(message: impl Into<String>) -> Reply {
    Reply::error(StatusCode::BAD_REQUEST, &Exception::new(Exception::ILLEGAL_ARGUMENT, message))
}

pub fn no_constant(kind: &str, name: &str) -> Reply {
    illegal(format!("No enum constant org.apache.hadoop.yarn.api.records.{kind}.{name}"))
}

pub fn unauthorized(message: String) -> Reply {
    Reply::error(StatusCode::UNAUTHORIZED, &Exception::new(Exception::AUTHORIZATION, message))
}

/// What an RM says to a body that it cannot read.
pub fn unreadable(cause: impl std::fmt::Display) -> Reply {
    let message = format!("javax.xml.bind.UnmarshalException: {cause}");
    Reply::error(StatusCode::BAD_REQUEST, &Exception::new("javax.ws.rs.WebApplicationException", message))
}

/// A field's text, unless it is absent.
pub fn text(object: &Json, key: &str) -> Option<String> {
    Some(object.get(key)).filter(|value| **value != Json::Null).map(|value| value.text().to_owned())
}

pub fn number<T: FromStr>(object: &Json, key: &str) -> Result<Option<T>, Reply> {
    let parse = |text: String| text.trim().parse().map_err(|_| unreadable(format!("{key} is not a number in range")));
    text(object, key).map(parse).transpose()
}

/// As in an RM, only memory and cores are read.
pub fn size(resource: &Json) -> Result<Size, Reply> {
    let amount = |key| number::<i32>(resource, key).map(|amount| amount.unwrap_or(0).into());
    Ok(Size::new(amount("memory")?, amount("vCores")?))
}

impl Call<'_> {
    pub fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    /// The values of a parameter that may be repeated, and may hold commas.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.query.all(name).flat_map(items)
    }

    pub fn app_id(&self) -> Result<ApplicationId, Reply> {
        application_id(self.argument(0))
    }

    /// The application that the first argument names.
    pub fn app<'c>(&self, cluster: &'c Cluster) -> Result<&'c App, Reply> {
        cluster.app(self.app_id()?).map_err(|_| not_found(format!("app with id: {} not found", self.argument(0))))
    }
}
