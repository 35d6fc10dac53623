//! Resource types, and profiles: named container sizes.

use bytes::Bytes;
use yarn_api::proto::yarn::resource_proto::ResourceInformationProto;
use yarn_api::proto::yarn::{self, ResourceProfileEntry, ResourceTypeInfoProto};
use yarn_api::proto::{self, Malformed};
use yarn_api::{Combine, Resource};

use super::{MergeResult, changed, decode_all, first, group, holding, join_by, records};

pub fn resource_types(parts: &[Bytes]) -> MergeResult {
    join_by(parts, |kind| Ok(proto::decode::<ResourceTypeInfoProto>(kind)?.name), first)
}

pub fn profiles(parts: &[Bytes], rule: Combine) -> MergeResult {
    let name = |profile: &Bytes| Ok(proto::decode::<ResourceProfileEntry>(profile)?.name);
    let item = join_by(&records(parts)?, name, |name, same| {
        let sizes: Vec<_> =
            decode_all::<ResourceProfileEntry>(same)?.into_iter().map(|profile| profile.resources).collect();
        let profile = ResourceProfileEntry { name: name.clone(), resources: combine_encoded(&sizes, rule)? };
        changed(same, &profile)
    })?;
    holding(parts, item)
}

/// A profile asked for by name, from the members that have it.
pub fn profile(parts: &[Bytes], rule: Combine) -> MergeResult {
    holding(parts, combine_encoded(&records(parts)?, rule)?)
}

/// Each type's name and units.
pub fn read_resource_types(reply: &Bytes) -> Result<Vec<(String, String)>, Malformed> {
    let types = decode_all::<ResourceTypeInfoProto>(&proto::items(reply)?)?;
    Ok(types.into_iter().map(|kind| (kind.name, kind.units.unwrap_or_default())).collect())
}

pub fn read_profiles(reply: &Bytes) -> Result<Vec<(String, Resource)>, Malformed> {
    let profiles = decode_all::<ResourceProfileEntry>(&proto::items(&proto::item(reply)?.unwrap_or_default())?)?;
    profiles.into_iter().map(|profile| Ok((profile.name, read_resource(&profile.resources)?))).collect()
}

pub fn read_profile(reply: &Bytes) -> Result<Resource, Malformed> {
    read_resource(&proto::item(reply)?.unwrap_or_default())
}

fn read_resource(message: &Bytes) -> Result<Resource, Malformed> {
    Ok((&proto::decode::<yarn::ResourceProto>(message)?).into())
}

/// Combines `Resource` messages. An amount keeps the units, tags and attributes of the first that names it.
pub(super) fn combine_encoded(resources: &[Bytes], rule: Combine) -> MergeResult {
    let apply = |a: i64, b: i64| if rule == Combine::Add { a.saturating_add(b) } else { a.max(b) };
    let decoded = decode_all::<yarn::ResourceProto>(resources)?;
    let plain = |name| decoded.iter().map(|resource| Resource::from(resource).get(name)).reduce(apply);
    let (memory_mb, vcores) = (plain(Resource::MEMORY), plain(Resource::VCORES).map(|n| n.min(i32::MAX.into())));

    let listed = decoded.into_iter().flat_map(|resource| resource.resource_value_map);
    let mut amounts = Vec::new();
    for (name, same) in group(listed, |amount| Ok(proto::decode::<ResourceInformationProto>(amount)?.key))? {
        let each = decode_all::<ResourceInformationProto>(&same)?;
        let value = match name.as_str() {
            Resource::MEMORY => memory_mb,
            Resource::VCORES => vcores,
            _ => each.iter().map(|amount| amount.value_in(each[0].units())).reduce(apply),
        };
        amounts.push(changed(&same, &ResourceInformationProto { key: name, value, ..Default::default() })?);
    }
    let vcores = vcores.and_then(|vcores| vcores.try_into().ok());
    changed(resources, &yarn::ResourceProto { memory: memory_mb, virtual_cores: vcores, resource_value_map: amounts })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(memory_mb: i64, vcores: i64) -> yarn::ResourceProto {
        (&Resource::new(memory_mb, vcores)).into()
    }

    fn maximum(size: &yarn::ResourceProto) -> Bytes {
        let list = proto::list([ResourceProfileEntry { name: "maximum".into(), resources: proto::encode(size) }]);
        proto::encode(&yarn::One { item: Some(list) })
    }

    #[test]
    fn profiles_of_one_name_follow_the_rule_in_the_list_and_by_name() {
        let sizes = [size(1024, 1), size(2048, 2)];
        for (rule, expected) in [(Combine::Add, Resource::new(3072, 3)), (Combine::Largest, Resource::new(2048, 2))] {
            let listed = profiles(&[maximum(&sizes[0]), Bytes::new(), maximum(&sizes[1])], rule).unwrap();
            let named = profile(&[proto::one(&sizes[0]), Bytes::new(), proto::one(&sizes[1])], rule).unwrap();

            assert_eq!(read_profiles(&listed).unwrap(), [("maximum".to_owned(), expected.clone())]);
            assert_eq!(named, proto::one(&yarn::ResourceProto::from(&expected)));
        }
    }

    #[test]
    fn amounts_in_different_units_add_up_in_the_first() {
        let disk = |value, units: &str| {
            let amount = ResourceInformationProto {
                key: "disk".into(),
                value: Some(value),
                units: Some(units.into()),
                r#type: None,
            };
            proto::one(&yarn::ResourceProto { resource_value_map: vec![proto::encode(&amount)], ..Default::default() })
        };
        let merged = profile(&[disk(512, "Mi"), disk(1, "Gi")], Combine::Add).unwrap();
        assert_eq!(read_profile(&merged).unwrap().get("disk"), 1536);
    }

    #[test]
    fn resource_types_are_united() {
        let part = |names: [&str; 2]| {
            proto::list(names.map(|name| ResourceTypeInfoProto { name: name.into(), ..Default::default() }))
        };

        let merged =
            resource_types(&[part(["vcores", "memory-mb"]), Bytes::new(), part(["memory-mb", "gpu"])]).unwrap();

        let names: Vec<_> = read_resource_types(&merged).unwrap().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["vcores", "memory-mb", "gpu"]);
    }

    #[test]
    fn a_single_real_reply_comes_out_as_it_went_in() {
        let listed = [recordings::reply("3.4.2/getResourceProfiles")];
        assert_eq!(profiles(&listed, Combine::Add).unwrap(), listed[0]);

        let types = [recordings::reply("3.4.2/getResourceTypeInfo")];
        assert_eq!(resource_types(&types).unwrap(), types[0]);
    }
}
