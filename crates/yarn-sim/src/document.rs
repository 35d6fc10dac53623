//! Builds the JSON of an answer, with its keys in an RM's order.

use std::borrow::Cow;
use std::sync::Arc;

use yarn_api::json::Json;

use crate::cluster::size::Type;
use crate::cluster::{Cluster, Size};

pub type Value = Json<'static>;

/// What can stand after a key. An RM leaves out the key of a `None` or of an empty list.
pub trait Field {
    fn json(self) -> Option<Value>;
}

macro_rules! fields {
    ($($($kind:ty),* => $convert:expr;)*) => {
        $($(impl Field for $kind {
            fn json(self) -> Option<Value> {
                Some($convert(self))
            }
        })*)*
    };
}

fields! {
    Value => std::convert::identity;
    bool => Json::Bool;
    i32, i64, u32, u64, usize => |number| Json::Number(format!("{number}").into());
    f32 => |number: f32| Json::float(number.into());
    String => Json::from;
    &str, &String, &Arc<str>, Cow<'_, str> => |text| Json::from(ToString::to_string(&text));
}

impl<T: Field> Field for Option<T> {
    fn json(self) -> Option<Value> {
        self?.json()
    }
}

impl<T: Field> Field for Vec<T> {
    fn json(self) -> Option<Value> {
        (!self.is_empty()).then(|| Json::Array(self.into_iter().filter_map(Field::json).collect()))
    }
}

/// `object! { "key": value, … }`. Objects that come first, as `..other`, lend it their fields.
macro_rules! object {
    ($(..$first:expr,)* $($key:literal: $value:expr),* $(,)?) => {
        $crate::document::assemble(
            [$($first),*],
            [$(($key, $crate::document::Field::json($value))),*],
        )
    };
}
pub(crate) use object;

pub fn assemble<const M: usize, const N: usize>(first: [Value; M], own: [(&'static str, Option<Value>); N]) -> Value {
    let lent = first.into_iter().flat_map(|object| if let Json::Object(fields) = object { fields } else { Vec::new() });
    Json::Object(lent.chain(own.into_iter().filter_map(|(key, value)| Some((key.into(), value?)))).collect())
}

/// Applies `render` to each item.
pub fn each<T, F>(items: impl IntoIterator<Item = T>, render: impl FnMut(T) -> F) -> Vec<F> {
    items.into_iter().map(render).collect()
}

pub fn resource(cluster: &Cluster, size: Size) -> Value {
    let amounts = each(cluster.settings.types.amounts(size), |(kind, amount)| {
        object! {
            "attributes": object! {},
            "maximumAllocation": i64::MAX,
            "minimumAllocation": 0,
            "name": &kind.name,
            "resourceType": "COUNTABLE",
            "units": &kind.units,
            "value": amount,
        }
    });
    object! {
        "memory": size.memory(),
        "vCores": size.cores(),
        "resourceInformations": object! { "resourceInformation": amounts },
    }
}

/// The amounts in the order of a small Java `HashMap`, which shows in an RM's texts.
pub fn in_map_order(cluster: &Cluster, size: Size) -> Vec<(&Type, i64)> {
    let hash =
        |name: &str| name.encode_utf16().fold(0_u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let mut amounts: Vec<_> = cluster.settings.types.amounts(size).collect();
    amounts.sort_by_key(|(kind, _)| (hash(&kind.name) ^ hash(&kind.name) >> 16) & 15);
    amounts
}
