"""A user's table, as the columns that a model asks for."""
