"""The study of the other kinds of reference, and of saved log densities. It needs Stan.

Run with `python -m analyses.verdict_study.other_references`.
"""

import pandas as pd

from analyses.verdict_study import routes, saved_densities, tables

ROUNDS = 2

by_route = pd.DataFrame(row for number in range(ROUNDS) for row in routes.trials(number))
print(tables.markdown(routes.table(by_route)), end="\n\n", flush=True)

subjects = [make() for make in saved_densities.SUBJECTS]
saved = pd.DataFrame(
    row
    for subject in subjects
    for number in range(ROUNDS)
    for row in saved_densities.trials(subject, number)
)
print(tables.markdown(saved_densities.table(saved)))
