use hadoop_common::Exception;
use yarn_api::{ApplicationId, AttemptId, ContainerId};

/// Why a call was turned down. The texts are an RM's, since clients and people search for them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("Application with id '{0}' doesn't exist in RM. Please check that the job submission was successful.")]
    NoApplication(ApplicationId),
    #[error("ApplicationAttempt with id '{0}' doesn't exist in RM.")]
    NoAttempt(AttemptId),
    #[error("Container with id '{0}' doesn't exist in RM.")]
    NoContainer(ContainerId),
    #[error("java.security.AccessControlException: {0}")]
    Denied(String),
    #[error("{0}")]
    Invalid(String),
    /// An exception of the class that the first field names.
    #[error("{1}")]
    Exception(&'static str, String),
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}

impl From<Refusal> for Exception {
    fn from(refusal: Refusal) -> Self {
        let class = match refusal {
            Refusal::NoApplication(_) => Self::APPLICATION_NOT_FOUND,
            Refusal::NoAttempt(_) => "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException",
            Refusal::NoContainer(_) => "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException",
            Refusal::Denied(_) | Refusal::Invalid(_) => Self::YARN,
            Refusal::Exception(class, _) => class,
        };
        Self::new(class, refusal.to_string())
    }
}
