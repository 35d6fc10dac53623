//! The usage and the containers of an application that has unmanaged parts.

use bytes::Bytes;
use indexmap::IndexMap;
use yarn_api::proto::yarn::{ApplicationReportHead, ApplicationResourceUsageReportProto, StringLongMapProto};
use yarn_api::proto::{self, Fields};
use yarn_api::{App, Combine, Record};

use super::resources::combine_encoded;
use super::{MergeResult, decode_all, first, join_by};

pub fn add_usage(reports: &[&Record<App>], name: Option<&str>) -> Option<Bytes> {
    sum(&Vec::from_iter(reports.iter().map(|report| report.raw())), name.map(str::to_owned)).ok()
}

/// As [`crate::merge::rest::containers`].
pub fn containers(replies: &[Bytes]) -> MergeResult {
    match replies.first() {
        Some(home) if proto::items(home)?.is_empty() => Ok(home.clone()),
        _ => join_by(replies, proto::item, first),
    }
}

fn sum(parts: &[Bytes], rename: Option<String>) -> MergeResult {
    let mut usages = Vec::new();
    for usage in decode_all::<ApplicationReportHead>(parts)?.into_iter().filter_map(|head| head.app_resource_usage) {
        // A part that the caller may not view has -1 throughout.
        if proto::decode::<ApplicationResourceUsageReportProto>(&usage)?.num_used_containers() >= 0 {
            usages.push(usage);
        }
    }
    let usage = if usages.is_empty() { None } else { Some(sum_usages(&usages)?) };
    let change =
        ApplicationReportHead { name: rename.map(Bytes::from), app_resource_usage: usage, ..Default::default() };
    Ok(Fields::first_of(parts.first())?.with(&change)?.into_bytes())
}

/// Percentages stay those of the first part, since they are relative to its cluster.
fn sum_usages(usages: &[Bytes]) -> MergeResult {
    let each = decode_all::<ApplicationResourceUsageReportProto>(usages)?;
    let resource = |field: fn(&ApplicationResourceUsageReportProto) -> &Option<Bytes>| {
        let resources: Vec<_> = each.iter().filter_map(|usage| field(usage).clone()).collect();
        (!resources.is_empty()).then(|| combine_encoded(&resources, Combine::Add)).transpose()
    };
    let counts = |field: fn(&ApplicationResourceUsageReportProto) -> &Vec<StringLongMapProto>| {
        let mut totals = IndexMap::<&str, i64>::new();
        for count in each.iter().flat_map(field) {
            let total = totals.entry(&count.key).or_default();
            *total = total.saturating_add(count.value);
        }
        totals.into_iter().map(|(key, value)| StringLongMapProto { key: key.to_owned(), value }).collect()
    };
    let sums = ApplicationResourceUsageReportProto {
        used_resources: resource(|usage| &usage.used_resources)?,
        reserved_resources: resource(|usage| &usage.reserved_resources)?,
        needed_resources: resource(|usage| &usage.needed_resources)?,
        application_resource_usage_map: counts(|usage| &usage.application_resource_usage_map),
        application_preempted_resource_usage_map: counts(|usage| &usage.application_preempted_resource_usage_map),
        ..Default::default()
    };
    Ok(Fields::sum(usages)?.with(&sums)?.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use yarn_api::Resource;
    use yarn_api::proto::yarn::{self, ApplicationIdProto, ApplicationReportProto};

    /// `scale` times 1 used and 2 reserved containers.
    fn usage(scale: i32) -> Option<Bytes> {
        let used = yarn::ResourceProto::from(&Resource::new(1024 * i64::from(scale), scale.into()));
        Some(proto::encode(&ApplicationResourceUsageReportProto {
            num_used_containers: Some(scale),
            num_reserved_containers: Some(2 * scale),
            used_resources: Some(proto::encode(&used)),
            cluster_usage_percentage: Some(5.0),
            application_resource_usage_map: vec![StringLongMapProto { key: "vcores".into(), value: scale.into() }],
            ..Default::default()
        }))
    }

    fn report(sequence: i32, name: &str, usage: Option<Bytes>) -> Bytes {
        let (id, unmanaged) =
            (Some(ApplicationIdProto { id: sequence, cluster_timestamp: 1 }), Some(!name.starts_with("job")));
        proto::encode(&ApplicationReportProto {
            application_id: id,
            name: Some(name.into()),
            app_resource_usage: usage,
            unmanaged_application: unmanaged,
            ..Default::default()
        })
    }

    fn merge(members: &[Vec<Bytes>], partial_reports: bool) -> Vec<Bytes> {
        let decode = |reports: &Vec<Bytes>| {
            Vec::from_iter(reports.iter().map(|it| App::decode(it.clone(), None).unwrap())).into()
        };
        crate::merge::apps::merged(members.iter().map(decode), partial_reports, add_usage)
            .records()
            .map(Record::raw)
            .collect()
    }

    #[test]
    fn an_unmanaged_part_adds_its_usage_if_any_to_the_managed_one() {
        for (one, both) in [(usage(1), usage(2)), (None, None)] {
            let members = [
                vec![report(1, "job 1", one.clone()), report(2, "UnmanagedAM-2", one.clone())],
                vec![report(1, "UnmanagedAM-1", one.clone()), report(2, "job 2", one)],
            ];
            assert_eq!(merge(&members, false), [report(1, "job 1", both.clone()), report(2, "job 2", both)]);
        }
    }

    #[test]
    fn unmanaged_parts_alone_are_a_partial_report() {
        let members = [vec![report(1, "UnmanagedAM-1", usage(1))], vec![report(1, "UnmanagedAM-1", usage(1))]];
        assert_eq!(merge(&members, true), [report(1, "Partial Report application_1_0001", usage(2))]);
        assert!(merge(&members, false).is_empty());
    }

    #[test]
    fn a_part_that_the_caller_may_not_view_takes_nothing_away() {
        let members = [vec![report(1, "job", usage(1))], vec![report(1, "UnmanagedAM-1", usage(-1))]];
        assert_eq!(merge(&members, false), [report(1, "job", usage(1))]);
    }

    #[test]
    fn real_reports_of_different_versions_pass_unchanged() {
        let list = |version| proto::items(&recordings::reply(&format!("{version}/getApplications"))).unwrap();
        let members = ["2.10.2", "3.4.2"].map(list);
        assert_eq!(merge(&members, false), members.concat());
    }
}
