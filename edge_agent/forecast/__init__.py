"""Forecasters of brushing time, and the bundle that holds what they know at the start."""
