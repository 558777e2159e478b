"""Regression: a family, a design and priors."""
