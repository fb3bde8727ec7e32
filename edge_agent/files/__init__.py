"""Reading the files that users supply, as they really save them."""
