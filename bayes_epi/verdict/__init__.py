"""Holds draws against a reference and reaches a verdict."""
