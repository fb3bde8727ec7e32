"""The workshop: cohorts, priors and evaluation. It runs from a checkout and is not installed."""
