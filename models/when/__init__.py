"""When to remind: the timing paper's experiments, and training."""
