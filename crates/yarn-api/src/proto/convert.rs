//! Between messages and the model.

use std::collections::BTreeMap;

use super::yarn::resource::Amount;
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

same!(yarn::AppId, ApplicationId, { timestamp = timestamp, sequence = sequence });
same!(yarn::AttemptId, AttemptId, { app = application, attempt = attempt });
same!(yarn::ContainerId, ContainerId, { attempt = attempt, number = number });
same!(yarn::ReservationId, ReservationId, { timestamp = timestamp, sequence = sequence });

/// Amounts other than memory stay in the units that they came in.
impl From<&yarn::Resource> for Resource {
    fn from(message: &yarn::Resource) -> Self {
        let listed = message.amounts.iter().filter_map(|amount| decode::<Amount>(amount).ok());
        let listed = listed.map(|amount| {
            let value = if amount.name == Self::MEMORY { amount.value_in("Mi") } else { amount.value() };
            (amount.name, value)
        });
        let plain = [(Self::MEMORY, message.memory_mb), (Self::VCORES, message.vcores.map(i64::from))];
        listed.chain(plain.into_iter().filter_map(|(name, amount)| Some((name.to_owned(), amount?)))).collect()
    }
}

impl From<&Resource> for yarn::Resource {
    fn from(resource: &Resource) -> Self {
        Self::in_units(resource, &BTreeMap::new())
    }
}

impl yarn::Resource {
    /// `units` are by resource name. Memory is always in MB.
    pub fn in_units(resource: &Resource, units: &BTreeMap<String, String>) -> Self {
        let plain = [(Resource::MEMORY, resource.memory_mb()), (Resource::VCORES, resource.vcores())];
        let others = resource.iter().filter(|(name, _)| ![Resource::MEMORY, Resource::VCORES].contains(name));
        let amounts = plain.into_iter().chain(others).map(|(name, value)| Amount {
            name: name.to_owned(),
            value: Some(value),
            units: Some(
                if name == Resource::MEMORY { "Mi" } else { units.get(name).map_or("", String::as_str) }.to_owned(),
            ),
            kind: Some(0),
        });
        Self {
            memory_mb: Some(resource.memory_mb()),
            vcores: Some(i32::try_from(resource.vcores()).unwrap_or(i32::MAX)),
            amounts: amounts.map(|amount| encode(&amount)).collect(),
        }
    }
}

impl yarn::AppState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Killed)
    }
}

impl Amount {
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
        let message = yarn::Resource::from(&resource);
        assert_eq!(Resource::from(&message), resource);

        let message = yarn::Resource { memory_mb: Some(512), vcores: None, ..message };
        assert_eq!((Resource::from(&message).memory_mb(), Resource::from(&message).vcores()), (512, 2));
    }
}
