/// A Java exception, as an RM reports it. Clients act on the class, so it travels unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{class}: {message}")]
pub struct Exception {
    pub class: String,
    pub message: String,
}

impl Exception {
    pub const ACCESS_DENIED: &str = "org.apache.hadoop.security.AccessControlException";
    pub const APPLICATION_NOT_FOUND: &str = "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException";
    pub const AUTHORIZATION: &str = "org.apache.hadoop.security.authorize.AuthorizationException";
    pub const CONNECT: &str = "java.net.ConnectException";
    pub const FEATURE_OFF: &str = "org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException";
    pub const ILLEGAL_ARGUMENT: &str = "java.lang.IllegalArgumentException";
    pub const INVALID_TOKEN: &str = "org.apache.hadoop.security.token.SecretManager$InvalidToken";
    pub const SASL: &str = "javax.security.sasl.SaslException";
    pub const STANDBY: &str = "org.apache.hadoop.ipc.StandbyException";
    pub const YARN: &str = "org.apache.hadoop.yarn.exceptions.YarnException";

    pub fn new(class: &str, message: impl Into<String>) -> Self {
        Self { class: class.to_owned(), message: message.into() }
    }

    /// The class without its package.
    pub fn simple_name(&self) -> &str {
        self.class.rsplit('.').next().unwrap_or_default()
    }
}
