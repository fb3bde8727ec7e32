"""When to remind, and whether to."""
