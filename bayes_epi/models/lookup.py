"""From what the user names, with their data and priors, to a Problem."""

import difflib
from collections.abc import Mapping
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from bayes_epi import priors
from bayes_epi.catalogue import EXAMPLES, MODELS, data_file
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.mixed_model.formula import has_random_terms
from bayes_epi.models.problem import Problem
from bayes_epi.models.user.bugs_model import BugsModel, is_bugs_file
from bayes_epi.models.user.building import built
from bayes_epi.models.user.code import is_ready_model, load_model, names_a_function
from bayes_epi.models.user.stan_model import StanModel, is_stan_file
from bayes_epi.models.user.target_model import TargetModel
from bayes_epi.posterior.target import Target
from bayes_epi.priors import PriorChoice


def define(
    model: Any,
    data: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    prior: PriorChoice = None,
    **options: Any,
) -> Problem:
    """`model` is an example, a model's name with `data`, "file.py:function", a PyMC model, a
    Target, or a BUGS or Stan file. A regression takes `formula` and `family`; a BUGS file,
    `monitor` and `inits`.
    """
    given = {name: value for name, value in options.items() if value is not None}
    reading = Reading(**{f.name: given.pop(f.name) for f in fields(Reading) if f.name in given})
    name = str(model).lower().replace("_", "-") if isinstance(model, str) else None
    if reading != Reading() and data is None:
        raise InputError("--missing, --na, --event and --keep-totals are for your own --data.")
    if name in EXAMPLES:
        if data is not None or columns:
            raise InputError(
                f"{name} is an example with its own data. For yours, name the model "
                f"{EXAMPLES[name].model}."
            )
        return _example(name, prior, given)
    if name in MODELS:
        if data is None:
            raise InputError(f"The model {name} needs your data: add --data FILE.")
        kind = _model_class(name, given, data, columns or {})
        table = kind.read(data, columns or {}, given, reading)
        title = f"The {name} model, fitted to {Path(table.source).name}"
        return kind(name, title, table, given, prior)
    if is_bugs_file(model):
        if prior or reading.missing or reading.event or given.keys() - {"monitor", "inits"}:
            raise InputError(
                "A BUGS model takes only --data, --column, --na, --keep-totals, --monitor "
                "and --inits."
            )
        return BugsModel(Path(model), data, columns, reading=reading, **given)
    if isinstance(model, str | Path) and not (names_a_function(str(model)) or is_stan_file(model)):
        near = difflib.get_close_matches(str(model), [*EXAMPLES, *MODELS], n=1)
        hint = f"Did you mean {near[0]}?" if near else "`bayes-epi list` shows them."
        raise InputError(f"No example or model is called {str(model)!r}. {hint}")
    if columns or prior or given:
        raise InputError(
            "Your own model sets its priors and takes only --data; leave the rest out."
        )
    if is_stan_file(model):
        if reading != Reading():
            raise InputError("A Stan model takes only --data, as JSON; leave the rest out.")
        return StanModel(Path(model), data)
    if isinstance(model, DataModel | BugsModel | StanModel | TargetModel) and data is None:
        return model
    return _user_model(model, data, reading)


def _model_class(
    name: str, options: Mapping[str, str], data: Any, columns: Mapping[str, str]
) -> type[DataModel]:
    module, _, attribute = MODELS[name].path.partition(":")
    kind = getattr(import_module(f"bayes_epi.models.{module}"), attribute)
    if unknown := [option for option in options if option not in kind.option_names]:
        raise InputError(f"The model {name} takes no option {unknown[0]!r}.")
    if name == "meta-analysis":
        from bayes_epi.models.meta_analysis_model.model import class_for

        return class_for(data, columns, options)
    if name == "regression":
        from bayes_epi.models.variants import fixed_effects_class

        if has_random_terms(options.get("formula", "")):
            from bayes_epi.models.mixed_model.model import MixedRegression

            return MixedRegression
        if "neighbours" in options:
            raise InputError("--neighbours needs a term such as spatial(area) in the formula.")
        return fixed_effects_class(options)
    return kind


def _example(name: str, prior: PriorChoice, given: Mapping[str, str]) -> Problem:
    example = EXAMPLES[name]
    options = {**example.options, **given}
    if example.neighbours and has_random_terms(options["formula"]):
        options.setdefault("neighbours", str(data_file(example.neighbours)))
    kind = _model_class(example.model, options, data_file(example.file), example.columns)
    table = kind.read(data_file(example.file), example.columns, options, Reading())
    columns = {role: column[: example.rows] for role, column in table.columns.items()}
    table = replace(table, source=example.file, columns=columns, rows=table.rows[: example.rows])
    defaults = _parsed(example.prior)
    presets = {key: defaults | _parsed(preset) for key, preset in example.presets.items()}
    problem = kind(name, example.title, table, options, prior, defaults, presets, example.preset)
    problem.own_data = False
    problem.derived = {} if "formula" in given else example.derive
    return problem


def _parsed(texts: Mapping[str, str]) -> dict[str, priors.Prior]:
    return {name: priors.parse(text) for name, text in texts.items()}


def _user_model(model: Any, data: Any, reading: Reading) -> Problem:
    name, title = "model", ""
    if isinstance(model, str | Path):
        title = Path(model).name
        name, model = title.replace(".py:", "-"), load_model(str(model))
    if callable(model) and not is_ready_model(model):  # a pymc.Model is callable too
        model = built(model, title or "Your function", data, reading)
    elif data is not None:
        raise InputError("This model already has its data. To use --data, give a function of it.")
    if isinstance(model, Target):
        return TargetModel(model, name, title or "Your log density")

    import pymc as pm  # slow to load, as is all that needs it

    from bayes_epi.models.user.pymc_model import UserModel, user_model

    if isinstance(model, UserModel):
        return model.current()
    if not isinstance(model, pm.Model):
        raise InputError(
            f"{title or 'The model'} must be or return a pymc.Model or a bayes_epi.Target, not "
            f"{type(model).__name__}."
        )
    return user_model(model, name, title or "Your PyMC model")
