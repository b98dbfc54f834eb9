"""The people who sign in to the hosted console."""

from enum import StrEnum

# A person as a caller, and among an asset's `publishers`, is this and their email address.
PERSON_PREFIX = "user:"


class Role(StrEnum):
    """Each is a group of the user pool."""

    VIEWER = "viewers"
    OPERATOR = "operators"
