"""Data and starting values for a BUGS model."""
