"""Which intervention is likely to help a person, from the shape of their days."""
