//! What a call to a JobHistory server is about.

use bytes::Bytes;

use super::yarn::ApplicationIdProto;
use super::{HistoryMethod, Malformed, decode, item};
use crate::ApplicationId;

impl HistoryMethod {
    /// The id of an attempt starts with that of its task, which starts with that of its job, and so on.
    pub fn application(self, request: &Bytes) -> Result<ApplicationId, Malformed> {
        let depth = match self {
            Self::JobReport | Self::Counters | Self::TaskAttemptCompletionEvents | Self::TaskReports => 2,
            Self::TaskReport => 3,
            Self::TaskAttemptReport | Self::Diagnostics => 4,
        };
        let inner = |message: Bytes, _| item(&message)?.ok_or_else(|| Malformed::new("the request names no job"));
        Ok(decode::<ApplicationIdProto>(&(0..depth).try_fold(request.clone(), inner)?)?.into())
    }
}
