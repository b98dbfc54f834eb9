"""What DAG files define, found alike by the loader and by a worker."""
