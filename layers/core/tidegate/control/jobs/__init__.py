"""Work that follows a commit, a timer or a deploy, and the sweep that finishes what is left."""
