//! Between messages and the model.

use super::yarn;
use crate::model::{ApplicationId, AttemptId, ContainerId, ReservationId, Resource};

/// Converts both ways between two structs, field by field.
macro_rules! same {
    ($message:ty, $model:ty, { $($theirs:ident = $ours:ident),* }) => {
        impl From<$message> for $model {
            fn from(id: $message) -> Self {
                Self { $($ours: id.$theirs.into()),* }
            }
        }

        impl From<$model> for $message {
            fn from(id: $model) -> Self {
                Self { $($theirs: id.$ours.into()),* }
            }
        }
    };
}

same!(yarn::AppId, ApplicationId, { timestamp = timestamp, sequence = sequence });
same!(yarn::AttemptId, AttemptId, { app = application, attempt = attempt });
same!(yarn::ContainerId, ContainerId, { attempt = attempt, number = number });
same!(yarn::ReservationId, ReservationId, { timestamp = timestamp, sequence = sequence });

/// Amounts other than memory stay in the units that they came in.
impl From<&yarn::Resource> for Resource {
    fn from(message: &yarn::Resource) -> Self {
        let listed = message.amounts.iter().map(|amount| (amount.name.as_str(), amount.value()));
        let plain = [(Self::MEMORY, message.memory_mb), (Self::VCORES, message.vcores.map(i64::from))];
        listed.chain(plain.into_iter().filter_map(|(name, amount)| Some((name, amount?)))).collect()
    }
}

impl From<&Resource> for yarn::Resource {
    fn from(resource: &Resource) -> Self {
        let plain = [(Resource::MEMORY, resource.memory_mb()), (Resource::VCORES, resource.vcores())];
        let others = resource.iter().filter(|(name, _)| ![Resource::MEMORY, Resource::VCORES].contains(name));
        let amounts = plain.into_iter().chain(others).map(|(name, value)| yarn::resource::Amount {
            name: name.to_owned(),
            value: Some(value),
            units: Some(if name == Resource::MEMORY { "Mi" } else { "" }.to_owned()),
            kind: Some(0),
        });
        Self {
            memory_mb: Some(resource.memory_mb()),
            vcores: Some(i32::try_from(resource.vcores()).unwrap_or(i32::MAX)),
            amounts: amounts.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_fields_of_a_resource_win_over_its_list() {
        let resource: Resource = [("memory-mb", 1024), ("vcores", 2), ("yarn.io/gpu", 1)].into_iter().collect();
        let message = yarn::Resource::from(&resource);
        assert_eq!(Resource::from(&message), resource);

        let message = yarn::Resource { memory_mb: Some(512), vcores: None, ..message };
        assert_eq!((Resource::from(&message).memory_mb(), Resource::from(&message).vcores()), (512, 2));
    }
}
