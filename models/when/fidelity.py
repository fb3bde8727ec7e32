"""The statistics by which simulated brushing is set beside recorded brushing (Table 13)."""

import numpy as np

from edge_agent.arrays import Array

STATISTICS = {
    "censored": "Share of windows censored",
    "mean": "Mean time, h",
    "median": "Median time, h",
    "p75": "75th percentile, h",
    "p90": "90th percentile, h",
    "sd": "SD of time, h",
}


def brushing_statistics(hours: Array, enrolled: Array) -> dict[str, Array]:
    """For each person, over the last axis. Times are NaN for someone who brushed under twice."""
    count = (~np.isnan(hours)).sum(-1)
    divisor = np.where(count > 1, count, np.nan)
    mean = np.nansum(hours, -1) / divisor
    ordered = np.sort(hours)  # NaN goes last; `nanpercentile` would loop over people in Python

    def percentile(share: float) -> Array:
        place = share * np.maximum(count - 1, 0)
        below, above = (
            np.take_along_axis(ordered, whole(place).astype(int)[..., None], -1)[..., 0]
            for whole in (np.floor, np.ceil)
        )
        return np.where(count > 1, below + (above - below) * (place % 1), np.nan)

    return {
        "censored": 1 - count / enrolled.sum(-1),
        "mean": mean,
        "median": percentile(0.5),
        "p75": percentile(0.75),
        "p90": percentile(0.9),
        "sd": np.sqrt(np.nansum((hours - mean[..., None]) ** 2, -1) / (divisor - 1)),
    }
