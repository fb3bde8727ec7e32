"""The receiver that a study runs. It needs the `collector` extra."""
