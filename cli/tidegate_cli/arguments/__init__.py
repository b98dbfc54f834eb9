"""What the commands' command lines have in common."""
