"""Lisowska, Wilk and Peleg's simulated patients, and strategies for prompting them."""
