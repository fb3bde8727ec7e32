"""When to remind."""
