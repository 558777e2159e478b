"""Tables in, draws in, results out."""
