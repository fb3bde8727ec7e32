"""Drivers of an `Agent`, other than the daemon."""
