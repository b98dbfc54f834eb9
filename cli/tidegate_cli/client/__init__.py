"""Reaching a stack, local or deployed: its API, and its AWS resources."""
