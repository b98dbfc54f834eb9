"""DAGs, their tasks and groups, and the edges between them."""
