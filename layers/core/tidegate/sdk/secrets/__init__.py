"""Variables and connections: values that are read by name and kept out of logs."""
