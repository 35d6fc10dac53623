"""Real clients of YARN. Each runs on the clients' host, with the config folder that it is given."""
