"""What becomes of an event for each DAG that is scheduled on its asset."""
