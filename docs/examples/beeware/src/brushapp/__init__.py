"""A BeeWare app around `Companion`."""
