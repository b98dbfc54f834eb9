"""`@task` and `@asset`, which make operators out of functions."""
