"""A team's packages in the processes that run its code.

All of this runs before any third-party package may be imported, so it uses the standard library.
"""
