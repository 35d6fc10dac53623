//! What an RM tells only over RPC: a caller's rights in queues, resource profiles and resource types.

use bytes::Bytes;

use super::fan_out::Kind;
use super::{Answer, Error, Scope};
use crate::config::Profiles;
use crate::merge::rpc::{self, ProfileRule};
use crate::model::{Caller, Exception};
use crate::wire::proto::{self, Malformed, Method, yarn};

const FEATURE_OFF: &str = "org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException";

/// A merged RPC reply.
type Inventory = Result<Answer<Bytes>, Error<Exception>>;

impl Scope<'_> {
    pub async fn queue_acls(&self, caller: &Caller) -> Inventory {
        self.inventory(caller, Method::QueueAcls, Bytes::new(), rpc::queue_acls).await
    }

    pub async fn resource_types(&self, caller: &Caller) -> Inventory {
        self.inventory(caller, Method::ResourceTypes, Bytes::new(), rpc::resource_types).await
    }

    pub async fn resource_profiles(&self, caller: &Caller) -> Inventory {
        self.inventory(caller, Method::Profiles, Bytes::new(), |parts| rpc::profiles(parts, self.profile_rule())).await
    }

    pub async fn resource_profile(&self, caller: &Caller, name: &str) -> Inventory {
        let request = proto::encode(&yarn::One { item: Some(Bytes::copy_from_slice(name.as_bytes())) });
        self.inventory(caller, Method::Profile, request, |parts| rpc::profile(parts, self.profile_rule())).await
    }

    fn profile_rule(&self) -> ProfileRule {
        match self.roster.config.merge.profiles {
            Profiles::Add => ProfileRule::Add,
            Profiles::Largest => ProfileRule::Largest,
        }
    }

    async fn inventory(
        &self,
        caller: &Caller,
        method: Method,
        request: Bytes,
        merge: impl Fn(&[Bytes]) -> Result<Bytes, Malformed>,
    ) -> Inventory {
        let lacks = |thrown: &Exception| {
            thrown.class == FEATURE_OFF || (method == Method::Profile && thrown.class == Exception::YARN)
        };
        let request = &request;
        let outcomes = self.fan_out(|member| async move {
            member.rpc_read(caller, method, request.clone(), self.arrived).await.not_here_if(lacks)
        });
        let outcomes = outcomes.await;
        // Merging each part alone first shows whose it is, if one cannot be read.
        let Answer { value: parts, home, missing } =
            outcomes.read(|part| merge(std::slice::from_ref(part)).map(|_| part.clone())).settle(Kind::Total)?;
        match merge(&parts.values) {
            Ok(value) => Ok(Answer { value, home, missing }),
            Err(error) => Err(Error::Unavailable(Answer { value: error.to_string(), home, missing })),
        }
    }
}
