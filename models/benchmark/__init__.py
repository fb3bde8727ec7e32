"""Speed and footprint, each measured beside its alternative in the same run."""
