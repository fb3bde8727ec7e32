"""Reading the results: a page for the person, and tables for the analyst."""
