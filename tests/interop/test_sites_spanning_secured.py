"""One job on two sites under Kerberos. Its tasks on west read east's HDFS with the job's token."""

import pytest

from site_jobs import renewed_hdfs_token
from spanning import SPANNING, gated_job, make_epochs, spanning_user, survive_every_fault

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def user(recovering_secured_sites):
    return spanning_user(recovering_secured_sites)


@pytest.mark.parametrize("framework", SPANNING)
def test_a_job_runs_on_two_sites_with_different_epochs(user, framework):
    make_epochs(user.lab, equal=False)

    with gated_job(user, framework) as job:
        readers = job.await_both_sites()
        job.finish_with_the_tasks_that_wait()

    assert readers["west"].number[0] != readers["east"].number[0]
    assert renewed_hdfs_token(user.lab, "east", job.app)
    assert job.lender.rest().read(f"apps/{job.app}")["app"]["user"] == user.name


@pytest.mark.parametrize("framework", SPANNING)
def test_a_job_survives_its_replica_the_lenders_restart_and_its_master(user, framework):
    survive_every_fault(user, framework)
