"""Users' own PyMC and BUGS models."""
