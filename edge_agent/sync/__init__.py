"""What leaves the device: summaries for a study, and sensors for Home Assistant."""
