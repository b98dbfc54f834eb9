"""What a task is given: its context, and all that can be read through it."""
