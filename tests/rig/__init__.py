"""Stand-ins for what cannot be had in a test: brushes, BlueZ, and 135 days."""
