"""Lambda handlers. Each parses its event, calls one use case and logs one line."""
