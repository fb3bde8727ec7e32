"""Ways for a reminder to reach its person."""
