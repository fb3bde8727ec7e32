"""From Bluetooth frames to brushings. Only `radio` touches Bluetooth."""
