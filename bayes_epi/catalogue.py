"""Every model, example and sampler by name. Nothing heavy is imported, so listing is quick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ModelEntry:
    path: str  # "module:Class" under bayes_epi.models
    summary: str


@dataclass(frozen=True)
class Example:
    model: str
    title: str
    file: str
    columns: Mapping[str, str] = field(default_factory=dict)
    prior: Mapping[str, str] = field(default_factory=dict)
    presets: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    derive: Mapping[str, str] = field(default_factory=dict)
    preset: str | None = None  # a named set of priors to start from
    neighbours: str = ""  # a file of them
    rows: int | None = None  # use only the first so many


@dataclass(frozen=True)
class SamplerEntry:
    """The sampler is bayes_epi.samplers.<its name>. The figures plan the length of its run."""

    summary: str
    steps_per_effective_draw: tuple[float, float] = (1.0, 0.0)  # a + b * parameters
    densities_per_step: tuple[float, float] = (0.0, 0.0)  # likewise
    densities_to_start: tuple[float, float] = (0.0, 0.0)  # a * b ** parameters
    fixed_proposal: bool = False  # one shape of proposal for all the parameters, everywhere
    optional: bool = False  # runs only when asked for


MODELS = {
    "normal": ModelEntry("normal_model:NormalModel", "mean and variance of y"),
    "poisson-rate": ModelEntry("poisson_rate_model:PoissonRate", "one rate: count, [exposure]"),
    "poisson-trend": ModelEntry(
        "poisson_trend_model:PoissonTrend", "a straight-line rate: count, time, [exposure]"
    ),
    "gamma": ModelEntry("gamma_model:GammaModel", "shape and scale of positive y"),
    "regression": ModelEntry(
        "regression_model.model:Regression", "--formula and --family: [exposure], [trials]"
    ),
    "mixture": ModelEntry("mixture_model:Mixture", "two normal groups hidden in y"),
    "meta-analysis": ModelEntry(
        "meta_analysis_model.model:MetaAnalysis",
        "estimate with se or lower, upper; or events_treated, n_treated, events_control, n_control",
    ),
    "prevalence": ModelEntry(
        "prevalence_model:Prevalence", "from imperfect tests: test1, [test2], [count]"
    ),
}

EXAMPLES = {
    "new-haven": Example(
        "normal",
        "Mean yearly temperature in New Haven, 1912 to 1971",
        "new_haven.csv",
        columns={"y": "temperature"},
        prior={"mu": "normal(50, sd=10)", "sigma2": "inverse_gamma(0.01, scale=0.01)"},
        presets={"conjugate": {"mu": "conjugate_normal(50, observations=0.01)"}},
    ),
    "airline-fatalities": Example(
        "poisson-rate",
        "Fatal airline accidents a year, 1976 to 2001",
        "airline_accidents.csv",
        columns={"count": "accidents"},
        prior={"mu": "gamma(0.01, rate=0.01)"},
    ),
    "airline-trend": Example(
        "poisson-trend",
        "The trend in fatal airline accidents, 1976 to 1985",
        "airline_accidents.csv",
        columns={"count": "accidents", "time": "year"},
        rows=10,
    ),
    "gamma-data": Example(
        "gamma",
        "A gamma distribution fitted to 30 simulated values",
        "gamma_sample.csv",
        columns={"y": "x"},
        prior={"shape": "gamma(0.1, rate=0.1)", "scale": "gamma(0.1, rate=0.1)"},
        presets={"tutorial": {"shape": "gamma(0.1, scale=0.1)", "scale": "gamma(0.1, scale=0.1)"}},
    ),
    "old-faithful": Example(
        "mixture",
        "Minutes between eruptions of Old Faithful",
        "old_faithful.csv",
        columns={"y": "waiting"},
    ),
    "british-doctors": Example(
        "regression",
        "Smoking and coronary deaths among British doctors",
        "british_doctors.csv",
        columns={"exposure": "person_years"},
        options={"formula": "deaths ~ smoker + age", "family": "poisson"},
        preset="wide",
    ),
    "beetles": Example(
        "regression",
        "Flour beetles killed by carbon disulphide",
        "beetles.csv",
        columns={"trials": "exposed"},
        options={"formula": "killed ~ log_dose", "family": "binomial"},
        preset="wide",
        derive={"ED50": "-Intercept / log_dose", "ED95": "(logit(0.95) - Intercept) / log_dose"},
    ),
    "nhefs": Example(
        "regression",
        "Quitting smoking and the risk of death, in the NHEFS cohort",
        "nhefs.csv",
        options={
            "formula": "death ~ qsmk + sex + race + C(education) + C(exercise) + C(active)"
            " + poly(age, 2) + poly(smokeintensity, 2) + poly(smokeyrs, 2) + poly(wt71, 2)",
            "family": "binomial",
            "measure": "risk-difference,risk-ratio",
        },
    ),
    "cbpp-herds": Example(
        "regression",
        "New cases of pleuropneumonia in 15 cattle herds, over four periods",
        "cbpp.csv",
        columns={"trials": "size"},
        options={"formula": "incidence ~ C(period) + (1 | herd)", "family": "binomial"},
        preset="wide",
    ),
    "scottish-lip-cancer": Example(
        "regression",
        "Lip cancer in the 56 districts of Scotland, 1975 to 1980",
        "scottish_lip_cancer.csv",
        columns={"exposure": "expected"},
        options={"formula": "observed ~ I(aff / 10) + spatial(area)", "family": "poisson"},
        prior={"sd_area": "half_normal(sd=5)"},
        preset="wide",
        neighbours="scottish_neighbours.csv",
    ),
    "infertility": Example(
        "regression",
        "Earlier abortions and secondary infertility, in matched sets",
        "infertility.csv",
        options={"formula": "case ~ spontaneous + induced + strata(stratum)", "family": "binomial"},
    ),
    "leukaemia": Example(
        "regression",
        "Remission from leukaemia, on placebo or 6-mercaptopurine",
        "leukaemia.csv",
        options={"formula": "Surv(weeks, relapse) ~ placebo", "family": "cox"},
    ),
    "lung-cancer": Example(
        "regression",
        "Survival with advanced lung cancer, by sex",
        "lung_cancer.csv",
        options={"formula": "Surv(time, status == 2) ~ C(sex) + age", "family": "weibull"},
    ),
    "bcg-trials": Example(
        "meta-analysis",
        "Thirteen trials of BCG vaccine against tuberculosis",
        "bcg_trials.csv",
        prior={"d": "normal(0, sd=100)", "mu": "normal(0, sd=100)", "tau": "half_normal(sd=5)"},
        options={"likelihood": "control-baseline"},
    ),
    "liver-transplants": Example(
        "meta-analysis",
        "Acute rejection after liver transplants in children given IL-2 receptor antagonists",
        "liver_transplants.csv",
        prior={"d": "normal(0, sd=4)", "tau": "half_normal(sd=0.5)"},
    ),
    "santa-clara": Example(
        "prevalence",
        "Antibodies to SARS-CoV-2 in Santa Clara County, April 2020",
        "santa_clara.csv",
        prior={"sensitivity": "103 of 122", "specificity": "399 of 401"},
    ),
    "strongyloides": Example(
        "prevalence",
        "Strongyloides infection among refugees, by two imperfect tests",
        "strongyloides.csv",
        columns={"test1": "stool", "test2": "serology"},
        prior={
            "sensitivity[0]": "beta(4.44, 13.31)",
            "specificity[0]": "beta(71.25, 3.75)",
            "sensitivity[1]": "beta(21.96, 5.49)",
            "specificity[1]": "beta(4.1, 1.76)",
        },
    ),
}

SAMPLERS = {
    "exact": SamplerEntry("independent draws from a closed form"),
    "grid": SamplerEntry("a self-sizing grid, in 1 to 3 dimensions", densities_to_start=(40, 35)),
    "metropolis": SamplerEntry(
        "a self-tuning random walk", (2.0, 3.2), (1.0, 0.0), fixed_proposal=True
    ),
    "independence": SamplerEntry(
        "Metropolis-Hastings from a fitted t", (1.3, 0.2), (1.0, 0.0), fixed_proposal=True
    ),
    "gibbs": SamplerEntry(
        "conditionals, with Metropolis steps if need be", (1.2, 0.0), densities_per_step=(1.0, 1.0)
    ),
    "block": SamplerEntry(
        "interwoven block Gibbs, for random and spatial effects",
        (4.0, 0.0),
        (1.0, 0.0),
        optional=True,
    ),
    "slice": SamplerEntry(
        "slice sampling, which needs no gradient", (1.5, 0.0), (0.0, 3.5), optional=True
    ),
    "jags": SamplerEntry(
        "the JAGS program, if named and installed", (1.2, 0.0), (1.0, 0.0), optional=True
    ),
}

METHODS = ("metropolis", "gibbs", "hmc", "slice", "ensemble", "approximation")  # for --method
REFERENCE = "nuts"
DEFAULT_SEED = 0
DEFAULT_CHAINS = 4
DEFAULT_TOLERANCE = 0.1
DEFAULT_DATASETS = 30
CALIBRATION_TOLERANCE = 0.25  # on each data set, which a chain with an ESS of 2,000 can meet
DEFAULT_TIME_LIMIT = 120.0  # seconds, for one script of a class


def data_file(name: str) -> Path:
    """A data set that comes with the package."""
    package = Path(__file__).parent
    # A wheel carries the folder inside the package; a checkout has it alongside.
    return (package if (package / "data").is_dir() else package.parent) / "data" / name
