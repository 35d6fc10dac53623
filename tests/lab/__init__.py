"""Real Hadoop YARN clusters on loopback, for tests and benchmarks. See docs/testing.md."""
