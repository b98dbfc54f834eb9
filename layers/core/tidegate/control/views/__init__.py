"""The read side: what the API shows. Nothing here writes, and nothing scans the table."""
