"""A regression with random or spatial effects: any fixed part, and groupings around it."""
