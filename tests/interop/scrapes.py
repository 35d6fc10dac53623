"""Prometheus's text format, read back."""

import re

SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Scrape:
    def __init__(self, rest):
        reply = rest.get("/metrics")
        assert reply.status == 200, reply.body
        self.text = reply.body.decode()
        self.samples = [
            (name, dict(LABEL.findall(labels)), float(value))
            for name, labels, value in SAMPLE.findall(self.text)
        ]

    def values(self, metric, **wanted):
        return [
            value
            for name, labels, value in self.samples
            if name == metric and wanted.items() <= labels.items()
        ]
