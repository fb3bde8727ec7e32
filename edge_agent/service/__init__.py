"""The daemon: the radio, the scheduler and the notifiers around an `Agent`."""
