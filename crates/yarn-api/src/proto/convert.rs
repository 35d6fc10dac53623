//! Between messages and the model.

use std::collections::BTreeMap;

use super::yarn::resource_proto::ResourceInformationProto;
use super::{decode, encode, yarn};
use crate::{ApplicationId, AttemptId, ContainerId, ReservationId, Resource};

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

same!(yarn::ApplicationIdProto, ApplicationId, { cluster_timestamp = timestamp, id = sequence });
same!(yarn::ApplicationAttemptIdProto, AttemptId, { application_id = application, attempt_id = attempt });
same!(yarn::ContainerIdProto, ContainerId, { app_attempt_id = attempt, id = number });
same!(yarn::ReservationIdProto, ReservationId, { cluster_timestamp = timestamp, id = sequence });

/// Amounts other than memory stay in the units that they came in.
impl From<&yarn::ResourceProto> for Resource {
    fn from(message: &yarn::ResourceProto) -> Self {
        let listed =
            message.resource_value_map.iter().filter_map(|amount| decode::<ResourceInformationProto>(amount).ok());
        let listed = listed.map(|amount| {
            let value = if amount.key == Self::MEMORY { amount.value_in("Mi") } else { amount.value() };
            (amount.key, value)
        });
        let plain = [(Self::MEMORY, message.memory), (Self::VCORES, message.virtual_cores.map(i64::from))];
        listed.chain(plain.into_iter().filter_map(|(name, amount)| Some((name.to_owned(), amount?)))).collect()
    }
}

impl From<&Resource> for yarn::ResourceProto {
    fn from(resource: &Resource) -> Self {
        Self::in_units(resource, &BTreeMap::new())
    }
}

impl yarn::ResourceProto {
    /// `units` are by resource name. Memory is always in MB.
    pub fn in_units(resource: &Resource, units: &BTreeMap<String, String>) -> Self {
        let plain = [(Resource::MEMORY, resource.memory_mb()), (Resource::VCORES, resource.vcores())];
        let others = resource.iter().filter(|(name, _)| ![Resource::MEMORY, Resource::VCORES].contains(name));
        let amounts = plain.into_iter().chain(others).map(|(name, value)| ResourceInformationProto {
            key: name.to_owned(),
            value: Some(value),
            units: Some(
                if name == Resource::MEMORY { "Mi" } else { units.get(name).map_or("", String::as_str) }.to_owned(),
            ),
            r#type: Some(0),
        });
        Self {
            memory: Some(resource.memory_mb()),
            virtual_cores: Some(i32::try_from(resource.vcores()).unwrap_or(i32::MAX)),
            resource_value_map: amounts.map(|amount| encode(&amount)).collect(),
        }
    }
}

impl ResourceInformationProto {
    /// The value in other units, saturating. Units that YARN does not know leave it as it is.
    pub fn value_in(&self, units: &str) -> i64 {
        let (Some(from), Some(to)) = (pico_units(self.units()), pico_units(units)) else { return self.value() };
        let value = i128::from(self.value());
        let scaled = if from % to == 0 { value.saturating_mul(from / to) } else { value.saturating_mul(from) / to };
        scaled.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

fn pico_units(units: &str) -> Option<i128> {
    let power = |names: &[&str]| names.iter().position(|name| *name == units).map(|power| power as u32);
    let decimal = power(&["p", "n", "u", "m", "", "k", "M", "G", "T", "P"]).map(|power| 1000_i128.pow(power));
    decimal.or_else(|| power(&["", "Ki", "Mi", "Gi", "Ti", "Pi"]).map(|power| 1000_i128.pow(4) << (10 * power)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_fields_of_a_resource_win_over_its_list() {
        let resource: Resource = [("memory-mb", 1024), ("vcores", 2), ("yarn.io/gpu", 1)].into_iter().collect();
        let message = yarn::ResourceProto::from(&resource);
        assert_eq!(Resource::from(&message), resource);

        let message = yarn::ResourceProto { memory: Some(512), virtual_cores: None, ..message };
        assert_eq!((Resource::from(&message).memory_mb(), Resource::from(&message).vcores()), (512, 2));
    }
}
