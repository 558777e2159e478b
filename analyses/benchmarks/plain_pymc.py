"""The baseline: what a user writes today to compare two samplers on the airline trend."""

import arviz as az
import numpy as np
import pymc as pm

if __name__ == "__main__":
    accidents = np.array([24, 25, 31, 31, 22, 21, 26, 20, 16, 22])
    with pm.Model():
        alpha, beta = pm.Flat("alpha", initval=25.0), pm.Flat("beta")
        pm.Poisson("accidents", alpha + beta * np.arange(10), observed=accidents)
        nuts = pm.sample(chains=4, progressbar=False)
        walk = pm.sample(5_000, chains=4, step=pm.Metropolis(), progressbar=False)
    print(az.summary(nuts), az.summary(walk))
    az.plot_trace(walk).savefig("trace.png")
    az.plot_dist(nuts).savefig("dist.png")
    az.plot_autocorr(walk).savefig("autocorr.png")
