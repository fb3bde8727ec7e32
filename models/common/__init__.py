"""What the three questions share."""
