//! Merges the beans of `/jmx` that describe the cluster and its queues. The others describe one RM's process.

use foldhash::{HashMap, HashMapExt};
use indexmap::IndexMap;
use yarn_api::jmx::{BeanQuery, RM_BEAN};
use yarn_api::json::Json;

use super::rules::{self, Part};

/// What to ask members for. It matches a few more than are merged.
pub const MERGED_BEANS: &str = "Hadoop:service=ResourceManager,name=*Metrics,*";
const KINDS: [&str; 3] = ["ClusterMetrics", "QueueMetrics", "PartitionQueueMetrics"];
const ROOT: &str = ",q0=root";

const GUARANTEED: &str = "GuaranteedAbsoluteCapacity";
const MAXIMUM: &str = "MaxAbsoluteCapacity";

/// Each is there once more, with `Unmanaged` before it.
const APP_COUNTERS: [&str; 4] = ["AppsSubmitted", "AppsCompleted", "AppsKilled", "AppsFailed"];

/// One member's beans, by name.
type Beans<'p, 'a> = HashMap<&'p str, &'p Json<'a>>;

pub fn is_root_queue(bean: &Json) -> bool {
    bean.get("name").text().strip_prefix(RM_BEAN).and_then(|name| name.strip_suffix(ROOT)) == Some("QueueMetrics")
}

/// The path of the queue that the bean `name` counts applications of, and the user if it counts only one's.
pub fn queue_and_user(name: &str) -> Option<(String, Option<&str>)> {
    let keys = name.strip_prefix(RM_BEAN)?.strip_prefix("QueueMetrics,")?;
    let (queue, user) = keys.split_once(",user=").map_or((keys, None), |(queue, user)| (queue, Some(user)));
    let steps = queue.split(',').map(|it| Some(it.strip_prefix('q')?.split_once('=')?.1));
    Some((steps.collect::<Option<Vec<_>>>()?.join("."), user))
}

/// Takes each member's beans.
pub fn merge<'a>(members: &[Vec<Json<'a>>], query: &BeanQuery) -> Vec<Json<'a>> {
    let (mut by_name, mut indexes) = (IndexMap::<_, Vec<_>, foldhash::fast::RandomState>::default(), Vec::new());
    for beans in members {
        let mut index = Beans::with_capacity(beans.len());
        for bean in beans {
            let name = bean.get("name").text();
            let kind = name.strip_prefix(RM_BEAN).and_then(|rest| rest.split(',').next());
            if kind.is_some_and(|kind| KINDS.contains(&kind)) && index.insert(name, bean).is_none() {
                by_name.entry(name).or_default().push(Part { value: bean, weight: 1.0 });
            }
        }
        indexes.push(index);
    }
    let wanted = by_name.iter().filter(|(name, _)| query.matches(name));
    let merged = wanted.map(|(name, parts)| {
        let mut bean = merge_bean(name, parts, &indexes);
        query.narrow(&mut bean);
        bean
    });
    merged.collect()
}

/// For a merge that lacks a member. A monitor takes a counter that falls for a restart, and its return for a burst.
pub fn remove_counters(bean: &mut Json) {
    let is_counter = |key: &str| {
        key.starts_with("Aggregate") || key.ends_with("NumOps") || APP_COUNTERS.iter().any(|name| key.ends_with(name))
    };
    if let Json::Object(fields) = bean {
        fields.retain(|(key, _)| !is_counter(key));
    }
}

fn merge_bean<'a>(name: &str, parts: &[Part<'_, 'a>], members: &[Beans]) -> Json<'a> {
    let mut fields = Vec::with_capacity(parts[0].value.fields().len());
    // An exporter makes a label of each tag, and no one host has these figures.
    for (place, key) in rules::keys(parts).into_iter().enumerate().filter(|(_, key)| *key != "tag.Hostname") {
        // Members of one version have their attributes in one order.
        let values = parts.iter().map(|part| match part.value.fields().get(place) {
            Some((found, value)) if found == key => Part { value, ..*part },
            _ => Part { value: part.value.get(key), ..*part },
        });
        // Most figures are 0 everywhere, and every rule leaves those as they are.
        let merged = if key.starts_with("tag.") || values.clone().all(|part| matches!(part.value.text(), "0" | "0.0")) {
            None
        } else if key.ends_with("Capacity") {
            capacity(name, key, members)
        } else if let Some(operation) = key.strip_suffix("AvgTime") {
            let count = format!("{operation}NumOps");
            let weights = parts.iter().map(|part| part.value.get(&count).as_f64().unwrap_or_default());
            rules::mean(values.clone().zip(weights).map(|(part, weight)| Part { weight, ..part }))
        } else if key.ends_with("Avg") {
            rules::mean(values.clone())
        } else if key.ends_with("Max") || key.ends_with("Time") || key.contains("Percentile") {
            rules::greatest(values.clone())
        } else {
            rules::sum(values.clone())
        };
        let first = || values.map(|part| part.value).find(|value| **value != Json::Null).cloned();
        fields.push((key.clone(), merged.or_else(first).unwrap_or_default()));
    }
    Json::Object(fields)
}

/// Each is a fraction of something: of the cluster, of the parent's guarantee or maximum, or of the queue's guarantee.
/// A member counts by how much of that it has, also where it lacks the queue.
fn capacity<'a>(name: &str, key: &str, members: &[Beans]) -> Option<Json<'a>> {
    let root = &name[..name.find(ROOT)? + ROOT.len()];
    let parent = name.rsplit_once(",q").map(|(parent, _)| parent).filter(|_| name != root).unwrap_or(root);
    let (queue, share) = match key {
        "GuaranteedCapacity" => (parent, GUARANTEED),
        "MaxCapacity" => (parent, MAXIMUM),
        "UsedCapacity" => (name, GUARANTEED),
        _ => (root, GUARANTEED),
    };
    let fractions = members.iter().filter(|beans| beans.contains_key(queue)).map(|beans| {
        let number = |bean, key| beans.get(bean).and_then(|bean| bean.get(key).as_f64()).unwrap_or_default();
        (number(name, key), number(queue, share) * number(root, "GuaranteedMB"))
    });
    Some(Json::float(crate::merge::weighted_mean(fractions)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use yarn_api::rest::Query;

    use super::*;

    fn bean(name: &str, mut fields: Value) -> Value {
        fields["name"] = format!("{RM_BEAN}{name}").into();
        fields
    }

    fn merged(members: [Vec<Value>; 2], query: &str) -> Value {
        let texts = members.map(|beans| json!({ "beans": beans }).to_string());
        let members = texts.each_ref().map(|text| Json::parse(text).unwrap().take_list("beans"));
        let merged = merge(&members, &BeanQuery::of(&Query::parse(query)).unwrap());
        serde_json::from_str(&Json::Array(merged).to_string()).unwrap()
    }

    #[test]
    fn counts_add_up_and_a_mean_goes_by_its_count() {
        let cluster = |nodes, count, time| {
            let fields = json!({
                "NumActiveNMs": nodes, "LaunchNumOps": count, "LaunchAvgTime": time, "RmEventProcCPUMax": nodes,
                "tag.Context": "7", "tag.Hostname": "rm",
            });
            vec![bean("JvmMetrics", json!({ "GcCount": 1 })), bean("ClusterMetrics", fields)]
        };

        let beans = merged([cluster(1, 1, 10.5), cluster(2, 3, 2.5)], "");

        let expected = json!({
            "NumActiveNMs": 3, "LaunchNumOps": 4, "LaunchAvgTime": 4.5, "RmEventProcCPUMax": 2, "tag.Context": "7",
        });
        assert_eq!(beans, json!([bean("ClusterMetrics", expected)]));
    }

    #[test]
    fn a_capacity_is_a_fraction_of_the_whole_federation() {
        let root = |memory| bean("QueueMetrics,q0=root", json!({ "GuaranteedMB": memory, GUARANTEED: 1.0 }));
        let queue = |guaranteed, used| {
            let fields = json!({ GUARANTEED: guaranteed, "GuaranteedCapacity": guaranteed, "UsedCapacity": used });
            bean("QueueMetrics,q0=root,q1=a", fields)
        };

        let on_one = merged([vec![root(100), queue(0.5, 2.0)], vec![root(300)]], "qry=*:q1=a,*");
        let on_both = merged([vec![root(100), queue(0.75, 1.0)], vec![root(300), queue(0.25, 0.0)]], "qry=*:q1=a,*");

        assert_eq!([on_one, on_both], [json!([queue(0.125, 2.0)]), json!([queue(0.375, 0.5)])]);
    }
}
