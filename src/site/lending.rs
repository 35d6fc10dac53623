//! Whether the containers of a job that lives on one member would run on another.

use yarn_api::Version;

use super::differences::{SHUFFLE_SERVICES, SHUFFLE_SUBJECT, compare};
use super::{MAPREDUCE, Part, Site, class_path};

/// Why a container of a job of this `kind` would fail on `other`. The job's own files are judged apart.
pub fn obstacle_to_containers(home: &Site, other: &Site, kind: &str, has_add_opens: bool) -> Option<String> {
    if has_add_opens && other.version < Version::V3_4 {
        let remedy = "for MapReduce, set mapreduce.jvm.add-opens-as-default=false";
        return Some(format!("its nodes are too old for the <ADD_OPENS> in the job's commands: {remedy}"));
    }
    let pair = [home.clone(), other.clone()];
    let has_all_services =
        home.conf.list(SHUFFLE_SERVICES).all(|it| other.conf.list(SHUFFLE_SERVICES).any(|own| own == it));
    let differences = compare(&pair).differences.into_iter();
    let mut stopping =
        differences.filter(|it| it.stops_containers && !(it.subject == SHUFFLE_SUBJECT && has_all_services));
    if let Some(difference) = stopping.next() {
        return Some(format!("it differs from {} in the {}", home.name, difference.subject));
    }
    if !other.shows(Part::Yarn) || !home.shows(Part::Yarn) {
        return Some("its settings, or those of the job's home, cannot be read".to_owned());
    }
    // Without an archive, a task runs its node's MapReduce, and the two major releases do not speak with each other.
    let is_other_release = (home.version >= Version::V3_0) != (other.version >= Version::V3_0);
    (kind == MAPREDUCE && is_other_release && home.conf.get(class_path::FRAMEWORK).is_none())
        .then(|| format!("it has another major release of MapReduce than {}", home.name))
}
