"""Finding and showing what several commands have in common."""
