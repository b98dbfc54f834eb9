"""How a task says that it must wait, and what it may look at meanwhile."""
