"""From Bluetooth frames to brushings. Only `radio` and `bluez` touch Bluetooth."""
