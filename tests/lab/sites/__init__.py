"""Two sites that differ, on hosts of their own, behind two replicas and nginx."""
