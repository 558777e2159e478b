"""Two log densities at the same points differ with no Monte Carlo error.

So a few hundred points show a mistake of any size, and the right explanation leaves nothing over.
"""
