"""`python -m analyses` runs every worked example and builds results/analyses/index.html."""

import runpy
import sys
from pathlib import Path

HERE = Path(__file__).parent

# In reading order: simulation, grids, Markov chains, diagnostics, then epidemiology.
TOPICS = (
    "monte_carlo",
    "new_haven",
    "airline_trend",
    "seven_districts",
    "two_proportions",
    "tuning",
    "bivariate_gibbs",
    "old_faithful",
    "centring",
    "convergence",
    "a_class",
    "every_data_set",
    "airline_fatalities",
    "gamma_data",
    "british_doctors",
    "beetles",
    "infertility",
    "leukaemia",
    "nhefs",
    "cattle_herds",
    "lip_cancer",
    "bcg_trials",
    "liver_transplants",
    "strongyloides",
    "santa_clara",
)


def run_script(topic):
    """Run one script as `python analyses/TOPIC.py` would, and return its lesson."""
    if str(HERE) not in sys.path:
        sys.path.append(str(HERE))  # the scripts import their neighbours
    return runpy.run_path(str(HERE / f"{topic}.py"))["lesson"]


def main():
    lessons = {topic: run_script(topic) for topic in TOPICS}
    from toolkit.lesson import write_index

    print(f"Open {write_index(list(lessons.values()))}")
    return lessons


if __name__ == "__main__":
    main()
