"""`heddle plan` against Hadoop's own Capacity Scheduler."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.sax.saxutils import escape

from lab import toolchain
from lab.gateway import heddle
from random_trees import RandomTree

VERSION = "3.4.2"
TREES = int(os.environ.get("HEDDLE_PLAN_TREES", "800"))


def ask_hadoop(trees, folder):
    questions = [json.dumps({"properties": t.properties, "cluster": t.cluster}) for t in trees]
    oracle = subprocess.run(
        [*toolchain.java(VERSION, toolchain.programs(VERSION)), "CapacityOracle"],
        input="\n".join(questions),
        env=os.environ | toolchain.java_environment(folder),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [json.loads(line) for line in oracle.stdout.splitlines()]


def ask_heddle(tree, folder):
    body = "".join(
        f"<property><name>{name}</name><value>{escape(value)}</value></property>\n"
        for name, value in tree.properties.items()
    )
    (folder / "queues.xml").write_text(f"<configuration>\n{body}</configuration>\n")
    (folder / "cluster.json").write_text(json.dumps(tree.cluster))
    done = heddle("plan", folder / "queues.xml", "--resources", folder / "cluster.json", "--json")
    if done.returncode != 0:
        assert done.returncode == 1
        assert "would refuse" in done.stderr
        return {"refused": done.stderr}
    answer = json.loads(done.stdout)
    hadoops_own = [warning for warning in answer["warnings"] if not warning.startswith("MISREAD")]
    return {"queues": answer["queues"], "warnings": hadoops_own}


def test_random_trees_get_hadoops_figures_warnings_and_refusals(tmp_path):
    trees = [RandomTree(seed) for seed in range(TREES)]

    with ThreadPoolExecutor(1) as pool:
        oracle = pool.submit(ask_hadoop, trees, tmp_path)
        actual = [ask_heddle(tree, tmp_path) for tree in trees]
        expected = oracle.result()

    differences = {
        seed: (hadoop.get("refused"), ours.get("refused"))
        for seed, (hadoop, ours) in enumerate(zip(expected, actual, strict=True))
        if hadoop != ours and not ("refused" in hadoop and "refused" in ours)
    }
    assert differences == {}
    accepted = [answer for answer in expected if "queues" in answer]
    assert len(accepted) >= 500
    assert len(expected) - len(accepted) >= 50
    assert len({w.split()[0] for answer in accepted for w in answer["warnings"]}) == 6


def test_the_size_of_a_live_cluster_gives_the_figures_that_it_reports(filled):
    for name in ("west", "east", "south"):
        cluster = filled.clusters[name]
        site = [f"--site={path}" for path in sorted(cluster.conf.glob("*.xml"))]
        queues = cluster.conf / "capacity-scheduler.xml"

        done = heddle("plan", queues, *site, "--from", cluster.urls[-1], "--json")

        planned = json.loads(done.stdout or "null") or done.stderr
        reported = cluster.rest().read("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
        assert len(reported) >= 4
        for queue in reported:
            for partition in queue["capacities"]["queueCapacitiesByPartition"]:
                ours = planned["queues"][f"root.{queue['queueName']}"][partition["partitionName"]]
                for bound, key in (
                    ("min", "effectiveMinResource"),
                    ("max", "effectiveMaxResource"),
                ):
                    theirs = partition[key]["memory"], partition[key]["vCores"]
                    assert (ours[bound]["memory-mb"], ours[bound]["vcores"]) == theirs
