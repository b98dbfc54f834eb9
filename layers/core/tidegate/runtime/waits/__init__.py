"""A try that waits: it goes on over several invocations, with no worker in between."""
