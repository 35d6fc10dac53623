"""Who may scrape a gateway with Kerberos."""

import signal

from lab.waiting import until
from scrapes import Scrape
from secured_web import member, web_gateway


def test_operators_may_scrape_and_listed_networks_may_do_nothing_else(secured, tmp_path):
    config = (
        member("east", secured.clusters["east"].urls) + '[metrics]\nscrapers = ["192.0.2.0/24"]'
    )
    with web_gateway(secured, tmp_path, config) as gateway:
        stranger, file = gateway.rest(None), tmp_path / "heddle.toml"
        statuses = [gateway.rest(user).get("/metrics").status for user in (None, "bob", "admin")]

        file.write_text(file.read_text().replace("192.0.2.0/24", "127.0.0.0/8"))
        gateway.process.send_signal(signal.SIGHUP)
        until(lambda: stranger.get("/metrics").status == 200, "the reload")

        assert statuses == [401, 403, 200]
        assert {stranger.get(path).status for path in ("/heddle/v1/clusters", "metrics")} == {401}
        until(lambda: Scrape(stranger).values("heddle_queue_containers", queue="root"), "queues")
