//! A resource record. It holds memory and cores twice: as fields of their own, and in the list of all types.

use crate::model::Resource;
use crate::wire::json::Json;

pub fn read(record: &Json) -> Resource {
    let listed = record.get("resourceInformations").list("resourceInformation");
    let mut resource: Resource =
        listed.filter_map(|info| Some((info.get("name").text(), info.get("value").as_i64()?))).collect();
    for (name, key) in [(Resource::MEMORY, "memory"), (Resource::VCORES, "vCores")] {
        if let Some(amount) = record.get(key).as_i64() {
            resource.set(name, amount);
        }
    }
    resource
}

pub fn write(resource: &Resource) -> Json<'static> {
    let info = |name: &str| {
        Json::object([
            ("attributes", Json::Object(Vec::new())),
            ("maximumAllocation", i64::MAX.into()),
            ("minimumAllocation", 0.into()),
            ("name", name.to_owned().into()),
            ("resourceType", "COUNTABLE".into()),
            ("units", if name == Resource::MEMORY { "Mi" } else { "" }.into()),
            ("value", resource.get(name).into()),
        ])
    };
    let basic = [Resource::MEMORY, Resource::VCORES];
    let names = basic.into_iter().chain(resource.iter().map(|(name, _)| name).filter(|name| !basic.contains(name)));
    Json::object([
        ("memory", resource.memory_mb().into()),
        ("vCores", resource.vcores().into()),
        ("resourceInformations", Json::object([("resourceInformation", Json::Array(names.map(info).collect()))])),
    ])
}
