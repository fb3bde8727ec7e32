"""Brushings, windows and the features made from them."""
