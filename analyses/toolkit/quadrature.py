"""Known answers by numerical integration, which shares no code with the samplers.

A posterior becomes a set of points and their weights, which sum to 1. A log density here takes
one array for each parameter, and returns an array of the same shape.
"""

import numpy as np
from scipy import optimize, special


def midpoints(low, high, cells=400):
    return low + (np.arange(cells) + 0.5) * (high - low) / cells


def on_grid(log_density, *axes):
    """Every combination of the evenly spaced `axes`. For one or two parameters."""
    points = np.meshgrid(*axes, indexing="ij")
    return points, special.softmax(log_density(*points))


def around_mode(log_density, start, order=7):
    """Gauss-Hermite quadrature, for up to about six parameters and one bell-shaped peak.

    `start` must be near that peak.
    """

    def slope(point):
        return optimize.approx_fprime(point, lambda at: log_density(*at), 1e-4)

    centre, covariance = start, np.linalg.inv(-optimize.approx_fprime(start, slope, 1e-4))
    nodes, node_weights = special.roots_hermitenorm(order)
    index = np.indices([order] * len(start)).reshape(len(start), -1)
    log_rule = (np.log(node_weights) + nodes**2 / 2)[index].sum(axis=0)
    for _ in range(3):  # each pass fits the points more closely to the posterior
        points = centre[:, None] + np.linalg.cholesky(covariance) @ nodes[index]
        weights = special.softmax(log_density(*points) + log_rule)
        centre, covariance = points @ weights, np.cov(points, aweights=weights, ddof=0)
    return points, weights


def mean_and_sd(values, weights):
    mean = np.sum(weights * values)
    return mean, np.sqrt(np.sum(weights * (values - mean) ** 2))
