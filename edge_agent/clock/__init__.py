"""A Pi has no clock battery: reading the time, and judging it."""
