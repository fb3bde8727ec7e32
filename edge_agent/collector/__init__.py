"""The receiver that a study runs. It needs the `collector` extra."""

RUN_IN_DAYS = 7  # here, so that `--help` can show it without the extra
