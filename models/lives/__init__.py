"""Reminders as people receive them: simulated lives, through the real agent."""
