"""The ports, implemented on AWS: one small adapter for each service."""
