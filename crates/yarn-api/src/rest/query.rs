use hadoop_common::Caller;

use super::Reply;

/// Names that an RM's filters act on, in any letter case. They choose the caller, issue a token, or make a standby
/// answer 200, so a client's never travel upstream. `partial` is Heddle's own.
const RESERVED: [&str; 7] = ["user.name", "doas", "op", "delegation", "token", "next.refresh.interval", "partial"];

/// Decoded query parameters, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    /// The first value of `name`. As on an RM, an empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    pub fn get_ignoring_case(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.0.push((name.to_owned(), value.to_owned()));
    }

    /// Whether the client accepts an answer that leaves a member out, if it said.
    pub fn partial(&self) -> Result<Option<bool>, Reply> {
        let said = self.get("partial").map(|text| text.to_ascii_lowercase().parse());
        said.transpose().map_err(|_| Reply::bad_request("the parameter partial takes true or false"))
    }

    /// Drops what would not travel upstream anyway, so that reads which differ only there count as equal.
    pub fn retain_forwarded(&mut self) {
        self.0.retain(|(name, _)| is_forwarded(name));
    }

    /// The query to send to a plain RM for `caller`. Every byte is encoded anew, since an RM also splits at `;`.
    pub fn upstream(&self, caller: &Caller) -> String {
        match caller.is_authenticated() {
            // The gateway has applied its own proxy-user rules.
            true => self.with_identity(Some(caller.user()), None),
            false => self.with_identity(caller.login(), caller.acts_for()),
        }
    }

    pub(super) fn with_identity(&self, login: Option<&str>, do_as: Option<&str>) -> String {
        let identity = [("user.name", login), ("doAs", do_as)];
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.0.iter().filter(|(name, _)| is_forwarded(name)))
            .extend_pairs(identity.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .finish()
    }
}

/// Only plain ASCII passes: Java's case-blind comparison takes "doAſ" for "doAs".
fn is_forwarded(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        && !RESERVED.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_another_caller_travels_upstream() {
        let query =
            Query::parse("DOAS=x&do%41s=x&doA%C5%BF=x&+doAs=x&user.name=x&op=x&delegation=x&a=1;doAs=x&b=%26op%3D");
        assert_eq!(query.upstream(&Caller::named("bob")), "a=1%3BdoAs%3Dx&b=%26op%3D&user.name=bob");
    }
}
