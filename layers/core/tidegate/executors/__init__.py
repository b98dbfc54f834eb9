"""Running tries outside Lambda: on a queue's standing worker, or in a container of their own."""
