"""Whether to send a reminder that is due."""
