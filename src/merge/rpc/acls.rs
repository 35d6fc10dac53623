//! The caller's rights in each queue.

use std::collections::HashMap;

use bytes::Bytes;
use yarn_api::proto::yarn::QueueUserAclInfoProto;
use yarn_api::proto::{self, Fields, Malformed, QueueInfoTree};
use yarn_api::queue::{QueueTree, is_path};

use super::{MergeResult, changed, decode_all, elements, join_by, listing, union};

/// One entry for each queue, with the union of the rights.
///
/// Hadoop 2 names a queue by its leaf. Such a name is looked up among the paths that the other members give.
pub fn queue_acls(parts: &[Bytes]) -> MergeResult {
    let acls: Vec<QueueUserAclInfoProto> = decode_all(&elements(parts)?)?;
    let tree: QueueTree = acls.into_iter().map(|acl| acl.queue_name).filter(|name| is_path(name)).collect();
    let path = |acl: &Bytes| {
        let name = proto::decode::<QueueUserAclInfoProto>(acl)?.queue_name;
        Ok::<_, Malformed>(tree.resolve(&name).map_or(name.clone(), |(path, _)| path.to_owned()))
    };
    // Hadoop 3 has "root" inside the path of a plan's default queue, and Hadoop 2 has not.
    let key = |acl: &Bytes| path(acl).map(|path| path.replace(".root.", "."));
    join_by(parts, key, |_, same| {
        let queue = same.iter().map(path).collect::<Result<Vec<_>, _>>()?.into_iter().max_by_key(String::len);
        let rights = union(decode_all::<QueueUserAclInfoProto>(same)?.into_iter().flat_map(|acl| acl.user_acls));
        changed(same, &QueueUserAclInfoProto { queue_name: queue.unwrap_or_default(), user_acls: rights })
    })
}

/// Whether a reply names a queue by less than its path, as older Capacity Schedulers do.
pub fn has_short_names(reply: &Bytes) -> bool {
    read_queue_acls(reply).is_ok_and(|acls| acls.iter().any(|(queue, _)| !is_path(queue)))
}

/// Renames one member's entries to their paths in its own tree.
pub fn acls_by_path(reply: &Bytes, root: &QueueInfoTree) -> MergeResult {
    let paths: HashMap<_, _> = root.all().into_iter().map(|tree| (tree.queue.queue_name(), &tree.path)).collect();
    let rename = |entry: &Bytes| {
        let acl: QueueUserAclInfoProto = proto::decode(entry)?;
        let queue = paths.get(acl.queue_name.as_str()).map_or(acl.queue_name, |path| (*path).clone());
        Ok(Fields::read(entry)?.with(&QueueUserAclInfoProto { queue_name: queue, ..acl })?.into_bytes())
    };
    listing(std::slice::from_ref(reply), proto::items(reply)?.iter().map(rename).collect::<Result<_, Malformed>>()?)
}

/// Each queue's name, and the names of the caller's rights in it.
pub fn read_queue_acls(reply: &Bytes) -> Result<Vec<(String, Vec<&'static str>)>, Malformed> {
    let acls = decode_all::<QueueUserAclInfoProto>(&proto::items(reply)?)?;
    let rights = |acl: &QueueUserAclInfoProto| acl.user_acls().map(|right| right.as_str_name()).collect();
    Ok(acls.iter().map(|acl| (acl.queue_name.clone(), rights(acl))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use yarn_api::proto::yarn::queue_user_acl_info_proto::Right::{self, AdministerQueue, SubmitApplications};

    fn part(queues: &[&str], right: Right) -> Bytes {
        let acl = |queue: &&str| QueueUserAclInfoProto { queue_name: (*queue).into(), user_acls: vec![right.into()] };
        proto::list(queues.iter().map(acl))
    }

    fn merge(parts: &[Bytes]) -> Vec<String> {
        let acls = read_queue_acls(&queue_acls(parts).unwrap()).unwrap();
        acls.iter().map(|(queue, rights)| format!("{queue} {}", rights.join(" "))).collect()
    }

    #[test]
    fn two_lists_that_share_the_root_give_three_queues() {
        let parts =
            [part(&["root", "default"], SubmitApplications), Bytes::new(), part(&["root", "yarn"], AdministerQueue)];
        assert_eq!(
            merge(&parts),
            ["root SUBMIT_APPLICATIONS ADMINISTER_QUEUE", "default SUBMIT_APPLICATIONS", "yarn ADMINISTER_QUEUE"]
        );
    }

    #[test]
    fn hadoop_2s_leaf_names_join_the_paths_of_hadoop_3() {
        let [old, new] =
            ["2.10.2", "3.4.2"].map(|version| recordings::reply(&format!("{version}/getQueueUserAcls-alice")));
        let sorted = |parts: &[Bytes]| merge(parts).into_iter().collect::<std::collections::BTreeSet<_>>();

        assert_eq!(sorted(&[old, new.clone()]), sorted(&[new]));
    }

    #[test]
    fn a_members_own_tree_says_what_its_leaf_names_mean() {
        let root = QueueInfoTree::read(&recordings::reply("2.10.2/getQueueInfo-root-recursive")).unwrap().unwrap();
        let old = acls_by_path(&part(&["etl", "plan-default"], AdministerQueue), &root).unwrap();
        let new = part(&["root.etl", "root.plan.root.plan-default"], AdministerQueue);

        let names: Vec<_> = merge(&[old, new]).iter().map(|line| line.replace(" ADMINISTER_QUEUE", "")).collect();

        assert_eq!(names, ["root.prod.etl", "root.plan.root.plan-default", "root.etl"]);
    }

    #[test]
    fn a_leaf_name_that_fits_two_paths_grants_nothing_in_either() {
        let parts = [part(&["x"], AdministerQueue), part(&["root.a.x", "root.b.x"], SubmitApplications)];
        assert_eq!(
            merge(&parts),
            ["x ADMINISTER_QUEUE", "root.a.x SUBMIT_APPLICATIONS", "root.b.x SUBMIT_APPLICATIONS"]
        );
    }
}
