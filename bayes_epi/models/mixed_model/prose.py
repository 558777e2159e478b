"""Random and spatial effects, in the words of a headline and of a methods paragraph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayes_epi.models.mixed_model.density import LKJ
from bayes_epi.models.mixed_model.groupings import INTERCEPT, SHARE, Grouping
from bayes_epi.models.phrases import interval
from bayes_epi.models.regression_model.families import Family
from bayes_epi.priors import Prior
from bayes_epi.result import Answer
from bayes_epi.wording import listed

FEW_GROUPS = 5
# Unlike a rate ratio, these are further from 1 within a group than across the population.
WITHIN_GROUP = {"odds ratio": "An odds ratio", "hazard ratio": "A hazard ratio"}
LABELS_SHOWN = (
    "Each group's label and estimate are in the report and the saved files. If the groups are "
    "people, give them codes that identify nobody."
)


def written(grouping: Grouping) -> str:
    effects = ", ".join(f"{stem}[i]" for stem in grouping.stems)
    if grouping.areas:
        return (
            f"added to eta: {effects} = {grouping.sd_names[0]} × (sqrt(1 − {SHARE}) × Normal(0, 1) "
            f"+ sqrt({SHARE}) × scaled ICAR)"
        )
    correlated = f", correlation ~ LKJ({LKJ:g})" if grouping.correlation_names else ""
    return f"added to eta: {effects} ~ Normal(0, sd={', '.join(grouping.sd_names)}{correlated})"


def meanings(grouping: Grouping) -> dict[str, str]:
    moved = [
        f"{term} is {origin:.6g}"
        for term, origin in zip(grouping.terms, grouping.origins, strict=True)
        if origin
    ]
    where = f", where {listed(moved)}" if moved else ""
    found = {}
    for term, name in zip(grouping.terms, grouping.sd_names, strict=True):
        what = f"eta{where}" if term == INTERCEPT else f"the slope of {term}"
        found[name] = f"the sd from one {grouping.name} to another of {what}"
    for (later, earlier), name in grouping.correlation_names.items():
        found[name] = f"the correlation of {grouping.stems[earlier]} and {grouping.stems[later]}"
    return found | ({SHARE: "the share of that variance that is spatial"} if grouping.areas else {})


def method(fixed: str, groupings: Sequence[Grouping]) -> str:
    parts = []
    for grouping in groupings:
        kinds = ["intercept" if t == INTERCEPT else f"slope of {t}" for t in grouping.terms]
        if grouping.areas:
            parts.append(f"a BYM2 spatial effect for each {grouping.name}")
        else:
            correlated = "correlated " if len(kinds) > 1 else ""
            parts.append(f"a {correlated}random {listed(kinds)} for each {grouping.name}")
    joint = "and with" if ", with " in fixed else "with"
    return f"{fixed.rstrip(',')}, {joint} {listed(parts)},"


def sample(fixed: str, groupings: Sequence[Grouping]) -> str:
    parts = {}
    for grouping in groupings:
        parts[grouping.name] = f"{len(grouping.levels):,} levels of {grouping.name}"
        if areas := grouping.areas:
            islands = int(areas.is_island.sum())
            facts = [f"{len(areas.edges):,} pairs of neighbours"]
            if (connected := len(areas.parts) - islands) > 1:
                facts.append(f"{connected:,} connected parts")
            if islands:
                facts.append(f"{islands:,} with no neighbour")
            parts[grouping.name] = f"{areas.count:,} areas ({'; '.join(facts)})"
    return f"{fixed} from {listed(list(parts.values()))}"


def priors(groupings: Sequence[Grouping], chosen: Mapping[str, Prior]) -> str:
    sentences = []
    for grouping in groupings:
        names = [name for name in grouping.scale_names if name in chosen]
        sentences += [f"The prior on {name} was {chosen[name]}." for name in names]
    if any(grouping.correlation_names for grouping in groupings):
        sentences.append(f"Correlations between a group's effects had an LKJ({LKJ:g}) prior.")
    return " ".join(sentences)


def spread(groupings: Sequence[Grouping], family: Family, answers: Mapping[str, Answer]) -> str:
    scale = f"log {family.level}" if family.ratios else family.level
    sentences = []
    for grouping in groupings:
        for term, name in zip(grouping.terms, grouping.sd_names, strict=True):
            what = scale if term == INTERCEPT else f"slope of {term}"
            figure = interval(answers[name])
            sentences.append(
                f"From one {grouping.name} to another, the {what} has an sd of {figure}."
            )
        if grouping.areas:
            share = interval(replace(answers[SHARE], per=100))
            sentences.append(f"Of that variance, {share} is spatial.")
    if family.effect in WITHIN_GROUP and not all(each.areas for each in groupings):
        sentences.append(f"{WITHIN_GROUP[family.effect]} compares within one {groupings[-1].name}.")
    return " ".join(sentences)


def few_groups(groupings: Sequence[Grouping]) -> list[str]:
    few = {each.name: len(each.levels) for each in groupings if len(each.levels) < FEW_GROUPS}
    return [
        f"With only {levels} levels of {name}, their sd rests largely on its prior."
        for name, levels in few.items()
    ]
