"""Looking at a real account: before a deploy, for `doctor`, and after one, for `verify`."""
