"""The probe that `tidegate verify` runs on a stack, and the checks that judge it."""
