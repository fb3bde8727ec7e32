"""Whether to remind. The second paper's own simulator is in `models.fogg`."""
