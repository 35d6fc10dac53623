"""Placing by files, where neither site knows the other's HDFS."""

import pytest

from lab.sites.clients.batch import mapreduce
from lab.sites.clients.user import Job
from lab.sites.site import SITES
from site_jobs import aggregated_logs, assert_ran_on, generated_user, homes, job_status, pinned

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def user(sites_apart):
    return generated_user(sites_apart)


@pytest.mark.parametrize("member", SITES)
def test_a_job_runs_where_its_files_can_be_read(sites_apart, user, member):
    files = f"hdfs://{member}"

    result = mapreduce(user, Job(file_system=files, settings={"fs.defaultFS": files}))

    assert_ran_on(sites_apart, result, member)
    assert f"on {member}.lab.test_8041" in aggregated_logs(user, result.app)
    assert "Job state: SUCCEEDED" in job_status(user, result.app)


def test_a_job_that_is_pinned_away_from_its_files_is_refused(sites_apart, user):
    result = mapreduce(user, pinned("west"))

    assert not result.succeeded
    assert homes(sites_apart, result.app) == []
    refusals = [line for line in result.log.read_text().splitlines() if "YarnException" in line]
    assert "hdfs://east" in refusals[0]
