"""A project's files, with no stack."""
