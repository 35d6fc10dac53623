use std::sync::Arc;

/// Who a call is made for. Every call reaches an RM as its caller.
///
/// It is the key of shared fetches and pooled connections, so two callers are equal only if an RM cannot tell them
/// apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caller {
    login: Option<Name>,
    acts_for: Option<Name>,
    proof: Proof,
}

/// Why the gateway believes a caller's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Proof {
    /// The client merely said so.
    #[default]
    Claimed,
    Kerberos,
    /// One of the gateway's delegation tokens.
    Token,
    /// No client is behind the call: it is the gateway's own, such as a probe.
    Gateway,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Name {
    full: Arc<str>,
    short: Arc<str>,
}

impl Name {
    fn new(full: &str, short: &str) -> Self {
        let full = Arc::<str>::from(full);
        Self { short: if *full == *short { full.clone() } else { short.into() }, full }
    }
}

impl Caller {
    /// What an RM calls an HTTP client that names no user.
    pub const ANONYMOUS: &str = "dr.who";

    pub fn anonymous() -> Self {
        Self::default()
    }

    pub fn named(user: &str) -> Self {
        Self::proven(Proof::Claimed, user, user)
    }

    pub fn kerberos(principal: &str, short: &str) -> Self {
        Self::proven(Proof::Kerberos, principal, short)
    }

    pub fn token(owner: &str, short: &str) -> Self {
        Self::proven(Proof::Token, owner, short)
    }

    /// The gateway itself: `user` to a plain member, and its own principal to a secured one.
    pub fn gateway(user: &str) -> Self {
        Self::proven(Proof::Gateway, user, user)
    }

    fn proven(proof: Proof, full: &str, short: &str) -> Self {
        Self { login: Some(Name::new(full, short)), acts_for: None, proof }
    }

    /// The same login as a proxy for `user`. If the login is only claimed, the RM applies its proxy-user rules to the
    /// pair. Otherwise the gateway must have applied its own.
    pub fn acting_for(self, user: &str) -> Self {
        self.acting_for_principal(user, user)
    }

    pub fn acting_for_principal(self, principal: &str, short: &str) -> Self {
        Self { acts_for: Some(Name::new(principal, short)), ..self }
    }

    pub fn proof(&self) -> Proof {
        self.proof
    }

    /// Whether it may reach a secured member.
    pub fn is_authenticated(&self) -> bool {
        self.proof != Proof::Claimed
    }

    /// The short name under which the client logged in.
    pub fn login(&self) -> Option<&str> {
        self.login.as_ref().map(|name| &*name.short)
    }

    pub fn login_principal(&self) -> Option<&str> {
        self.login.as_ref().map(|name| &*name.full)
    }

    /// The short name of the user that the login stands in for, if it is a proxy.
    pub fn acts_for(&self) -> Option<&str> {
        self.acts_for.as_ref().map(|name| &*name.short)
    }

    /// The short name of the user whose rights apply.
    pub fn user(&self) -> &str {
        self.acts_for().or(self.login()).unwrap_or(Self::ANONYMOUS)
    }

    /// That user's full name. Given it, a secured RM acts as it would on a direct call.
    pub fn principal(&self) -> &str {
        self.acts_for.as_ref().or(self.login.as_ref()).map_or(Self::ANONYMOUS, |name| &name.full)
    }
}
