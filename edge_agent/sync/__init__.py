"""What leaves the device: summaries for a study."""
