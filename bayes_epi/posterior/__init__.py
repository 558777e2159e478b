"""What a posterior offers: its parameters, a density, a PyMC graph or a BUGS program."""
