use std::sync::Arc;

/// Who a call is made for. Every call reaches an RM as its caller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caller {
    login: Option<Arc<str>>,
    acts_for: Option<Arc<str>>,
}

impl Caller {
    /// What an RM calls an HTTP client that names no user.
    pub const ANONYMOUS: &str = "dr.who";

    pub fn anonymous() -> Self {
        Self::default()
    }

    pub fn named(user: &str) -> Self {
        Self { login: Some(user.into()), acts_for: None }
    }

    /// The same login as a proxy for `user`. The RM applies its proxy-user rules to the pair.
    pub fn acting_for(self, user: &str) -> Self {
        Self { acts_for: Some(user.into()), ..self }
    }

    /// The name that the client gave for itself.
    pub fn login(&self) -> Option<&str> {
        self.login.as_deref()
    }

    /// The user that the login stands in for, if it is a proxy.
    pub fn acts_for(&self) -> Option<&str> {
        self.acts_for.as_deref()
    }

    /// The user whose rights apply.
    pub fn user(&self) -> &str {
        self.acts_for().or(self.login()).unwrap_or(Self::ANONYMOUS)
    }
}
