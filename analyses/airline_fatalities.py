"""Airline fatalities: one posterior, every engine.

The yearly counts of fatal airline accidents from 1976 to 2001 are taken as Poisson with one rate,
mu. A gamma prior is conjugate: add the total count to its shape and the number of years to its
rate. So the posterior is known exactly, and NUTS, our samplers and JAGS must all reproduce it.

The prior, Gamma(0.01, rate 0.01), is nearly flat in log mu, not in mu. It is harmless here because
26 years outweigh its hundredth of a year. It would not be with very little exposure.

JAGS runs three chains and also records the deviance, which is −2 times the log likelihood at each
draw. Lower is a closer fit. Its mean exceeds its value at the posterior mean by pD, the effective
number of parameters, which should be about 1 here. The mean deviance plus pD is the DIC.
"""

import shutil
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import COLOURS, Lesson

import bayes_epi
from bayes_epi.samplers import jags

lesson = Lesson(__file__, __doc__)
counts = pd.read_csv(bayes_epi.data_file("airline_accidents.csv"))["accidents"].to_numpy()
posterior = stats.gamma(0.01 + counts.sum(), scale=1 / (0.01 + len(counts)))


def deviance(mu):
    return -2 * (counts.sum() * np.log(mu) - len(counts) * mu - special.gammaln(counts + 1).sum())


result = lesson.run("airline fatalities", "airline-fatalities")
engines = {name: fit.draws for name, fit in result.fits.items()}
deviances = {"nuts": deviance(engines["nuts"]["mu"])}

if shutil.which("jags"):
    program = replace(bayes_epi.define("airline-fatalities").bugs(), monitor=("mu", "deviance"))
    engines["jags"] = draws = jags.sample(program, chains=3)
    deviances["jags"] = draws["deviance"]
    for name in draws.names:
        cells = {"classic R-hat": az.rhat(draws[name], method="identity")}
        cells |= {"rank R-hat": az.rhat(draws[name]), "ESS": az.ess(draws[name])}
        lesson.record(f"{len(draws.lengths)} chains of JAGS", name, cells)
    axes = lesson.arviz_figure(
        "The first 500 draws of JAGS's three chains, which overlap as they should. The deviance "
        "has a floor, reached when mu equals the mean count.",
        az.plot_trace(
            draws.sliced(stop=500).to_datatree(),
            color=COLOURS[:3],
            visuals={"trace": {"linewidth": 0.6}},
        ),
    )
    for ax in axes:
        ax.set(ylabel=ax.get_title(), title="", xlabel="draw")
    axes = lesson.arviz_figure(
        "Autocorrelation in JAGS's chains. It is about 0 from the first lag on, "
        "because JAGS spots the conjugate prior and draws from the posterior directly.",
        az.plot_autocorr(
            draws.to_datatree(), max_lag=20, color=COLOURS[:3], visuals={"credible_interval": False}
        ),
    )
    for ax in axes:
        ax.set(xlabel="lag", ylabel="autocorrelation")
else:
    lesson.note("JAGS is not installed, so its three chains were skipped.")

lesson.known_from(
    f"the conjugate posterior, Gamma({0.01 + counts.sum()}, rate {0.01 + len(counts)})"
)
for name, draws in engines.items():
    lesson.moments(f"{name}: mu", draws["mu"], posterior.mean(), posterior.std())
for level in (0.025, 0.975):
    lesson.quantile("nuts: mu", engines["nuts"]["mu"], level, posterior.ppf(level))

lesson.known_from("integrating the deviance over that posterior")
expected = posterior.expect(deviance, lb=posterior.ppf(1e-12), ub=posterior.isf(1e-12))
for name, values in deviances.items():
    lesson.mean(f"{name}: mean deviance", values, expected)
    effective = values.mean() - deviance(engines[name]["mu"].mean())
    lesson.record("Deviance information", name, {"pD": effective, "DIC": values.mean() + effective})

left, right = lesson.figure(
    "Left: the counts, and the 95% interval of their rate as a band; single years vary far more "
    "than the rate is in doubt. Right: each engine's median and 95% interval, against the exact "
    "values as dashed lines.",
    columns=2,
)
left.plot(1976 + np.arange(len(counts)), counts, "ko", markersize=4)
left.axhspan(*posterior.interval(0.95), alpha=0.3)
left.set(xlabel="year", ylabel="fatal accidents")
for name, draws in engines.items():
    right.plot(np.quantile(draws["mu"], [0.025, 0.5, 0.975]), [name] * 3, "C0o-", markersize=4)
for value in posterior.ppf([0.025, 0.5, 0.975]):
    right.axvline(value, color="k", linestyle="--", linewidth=0.7)
right.set(xlabel="mu (accidents a year)", ylabel="engine")

lesson.finish()
