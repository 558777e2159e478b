"""The columns that each model needs, and what they must hold."""
