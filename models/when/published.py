"""Figures from Gullapalli et al., "Learning When to Intervene on Habitual Behaviors".

They are shown beside ours, and never used in a calculation.
"""

# Table 7: coverage in percent, at tolerances of 1 to 5 hours.
SIMULATED_COVERAGE = {
    ("data-driven", "usual"): (14.10, 26.52, 37.60, 46.06, 51.43),
    ("data-driven", "usual-offset"): (14.92, 26.88, 38.99, 49.64, 58.67),
    ("data-driven", "mean-offset"): (15.20, 30.43, 43.70, 54.75, 63.79),
    ("data-driven", "mean-sigma"): (14.96, 29.54, 44.41, 55.90, 65.69),
    ("moderate", "usual"): (25.30, 37.11, 46.31, 52.96, 56.67),
    ("moderate", "usual-offset"): (25.32, 37.17, 48.88, 57.86, 64.18),
    ("moderate", "mean-offset"): (25.98, 40.14, 51.68, 61.29, 69.90),
    ("moderate", "mean-sigma"): (25.82, 41.21, 51.94, 61.86, 69.45),
    ("strong", "usual"): (28.10, 42.58, 51.92, 58.65, 62.42),
    ("strong", "usual-offset"): (27.71, 42.65, 54.92, 64.96, 69.92),
    ("strong", "mean-offset"): (29.43, 47.54, 60.65, 70.66, 77.40),
    ("strong", "mean-sigma"): (29.33, 48.32, 60.43, 71.23, 78.04),
}

# Table 13: the mean over people of each of `fidelity.STATISTICS`.
STATISTICS = {
    "input": (0.43, 5.48, 5.36, 7.25, 8.67, 2.48),
    "data-driven": (0.44, 5.34, 5.22, 7.09, 8.44, 2.43),
    "moderate": (0.40, 5.12, 4.90, 6.76, 8.23, 2.36),
    "strong": (0.39, 4.84, 4.53, 6.41, 7.95, 2.31),
}
