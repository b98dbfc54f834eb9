"""One try of one task."""
