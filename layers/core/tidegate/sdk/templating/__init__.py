"""Jinja templates in a task's arguments, and what they can use."""
