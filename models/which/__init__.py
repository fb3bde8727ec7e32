"""Fitting and judging the recommender: which intervention helps whom."""
