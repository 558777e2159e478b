"""Save a result as result.json with one netCDF file a fit, and load it again."""

import hashlib
import json
import math
import os
import shutil
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.atomic import cannot_write, staging
from bayes_epi.result import (
    Answer,
    Calibration,
    Cause,
    Description,
    Difference,
    Effects,
    Fit,
    Outcome,
    Predictive,
    Result,
    SurvivalCurve,
    worst_verdict,
)
from bayes_epi.roll import Entry, Roll

FORMAT_VERSION = 2  # it only adds keys to version 1, for which their defaults serve
MANIFEST = "result.json"
WORST_DATASET = "dataset.json"
CLASS_FILES = ["index.html", "verdicts.csv"]  # beside the authors' folders
ANSWER_LISTS = ("answers", "forest")
EFFECT_FIGURES = ("q025", "q50", "q975", "above", "raw")
PER_DRAW = ("log_weights", "particles", "log_densities")

type Documents = Mapping[str, str]  # the report's files, by name


def save(
    result: Result, directory: Path, documents: Documents, reference: Path | None = None
) -> Path:
    """`reference` is a file that already holds this result's reference draws."""
    trees: dict[str, xr.DataTree | Path] = {}
    for name, fit in result.fits.items():
        if name == result.reference:
            trees[_draws_file(name)] = reference or _tree(fit.draws, result.predictive)
        else:
            trees[_draws_file(name)] = _tree(fit.draws, None)
    if result.calibration:
        documents = {**documents, WORST_DATASET: json.dumps(result.calibration.dataset) + "\n"}
    return _replace(directory, _record(result), trees, documents)


def save_index(results: Mapping[str, Result], directory: Path, documents: Documents) -> Path:
    """The top of a folder whose subfolders hold one result each."""
    verdict = worst_verdict(result.verdict for result in results.values())
    records = {name: _record(result) for name, result in results.items()}
    record = {"format_version": FORMAT_VERSION, "verdict": verdict, "results": records}
    return _replace(directory, record, {}, documents)


def save_roll(
    roll: Roll, directory: Path, documents: Documents, own: Mapping[str, Documents]
) -> Path:
    """A class. Each author's folder is a whole result, with its `own` documents."""
    # Any refusal comes before the first change.
    require_writable(directory, list(documents))
    for name, outcome in roll.items():
        fits = outcome.result.fits if outcome.result else ()
        require_writable(directory / name, [*map(_draws_file, fits), *own.get(name, ())])
    # First, since where case is ignored, one of their folders may be about to be used again.
    for name in _manifest(directory).get("results", {}).keys() - roll.keys():
        _remove(directory / Path(name).name)
    reference = None
    for name, outcome in roll.items():
        if outcome.result is None:
            _replace(directory / name, _outcome_record(outcome), {}, own.get(name, {}))
        else:
            save(outcome.result, directory / name, own.get(name, {}), reference)
            reference = reference or directory / name / _draws_file(outcome.result.reference)
    record = {
        "format_version": FORMAT_VERSION,
        "verdict": roll.verdict,
        "reason": roll.reason,
        "command": roll.command,
        "left_out": roll.left_out,
        "results": {name: _outcome_record(outcome) for name, outcome in roll.items()},
    }
    return _replace(directory, record, {}, documents)


def _outcome_record(outcome: Entry) -> dict[str, Any]:
    found = {"outcome": outcome.word, "sources": outcome.sources}
    if outcome.result:
        return _record(outcome.result) | found
    unread = {"verdict": outcome.verdict, "reason": outcome.error, "error": outcome.error}
    return {"format_version": FORMAT_VERSION, **unread, "fits": {}, **found}


def _remove(directory: Path) -> None:
    """An earlier result, and its folder if that holds nothing else."""
    with suppress(OSError):
        if directory.name not in ("", "..") and "results" not in _manifest(directory):
            for name in saved_files(directory):
                (directory / name).unlink(missing_ok=True)
            directory.rmdir()


def _write_draws(tree: xr.DataTree | Path, file: Path) -> None:
    if not isinstance(tree, Path):
        tree.to_netcdf(file, engine="h5netcdf")
        return
    try:  # a hard link takes no room, and the folder can still be moved or sent alone
        os.link(tree, file)
    except OSError:
        shutil.copyfile(tree, file)


def _replace(
    directory: Path, record: dict, trees: Mapping[str, xr.DataTree | Path], documents: Documents
) -> Path:
    """Everything is written aside first, so that a failure leaves an earlier result whole."""
    with staging(directory) as scratch:
        for name, tree in trees.items():
            _write_draws(tree, scratch / name)
        files = [*trees, *documents]
        manifest = json.dumps(_without_nan(record | {"files": files}), indent=1) + "\n"
        for name, text in {**documents, MANIFEST: manifest}.items():
            (scratch / name).write_text(text, encoding="utf-8", newline="")
        earlier = claim(directory, files)

        def swap() -> None:
            for name in (*files, MANIFEST):
                os.replace(scratch / name, directory / name)
            for name in earlier.difference(files):
                (directory / name).unlink(missing_ok=True)

        # Ctrl-C reaches only the main thread, so it cannot split these few renames.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(swap).result()
    return directory


def require_writable(directory: Path, files: list[str]) -> None:
    """Refuse now what saving would refuse later, and leave nothing behind."""
    try:
        claim(directory, files)
        nearest = next(each for each in (directory, *directory.parents) if os.path.lexists(each))
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=nearest) as scratch:
            (Path(scratch) / directory.relative_to(nearest).name).mkdir(exist_ok=True)
    except OSError as error:
        raise cannot_write(directory, error) from None


def claim(directory: Path, files: list[str]) -> set[str]:
    """The files of an earlier result there. Refuses to replace any file that is not one."""
    ours = saved_files(directory)
    for name in (*files, MANIFEST):
        path = directory / name
        if path.is_dir() or (path.exists() and name not in ours):
            raise InputError(
                f"{path} is not part of a saved result, and saving would replace it. "
                "Move it, or choose another folder."
            )
    return ours - {MANIFEST}


def saved_files(directory: Path) -> set[str]:
    """The files there that are part of a saved result."""
    try:
        return {MANIFEST, *(Path(name).name for name in _manifest(directory)["files"])}
    except (KeyError, TypeError):
        return set()


def _manifest(directory: Path) -> dict[str, Any]:
    """Empty unless it is one of ours."""
    try:
        record = json.loads((directory / MANIFEST).read_bytes())
        return record if record["format_version"] else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def load(path: str | Path) -> Result:
    """Read back a saved result, given its folder or its result.json."""
    manifest = Path(path) / MANIFEST if Path(path).is_dir() else Path(path)
    try:
        record = json.loads(manifest.read_bytes())
        if record.pop("format_version") not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{manifest} comes from a newer bayes-epi. Upgrade to read it.")
        if "results" in record:
            folders = ", ".join(record["results"])
            raise InputError(f"{manifest} lists several results. Load one folder of: {folders}.")
        if "error" in record:
            raise InputError(f"{manifest} holds no draws, as none were read: {record['error']}")
        del record["files"]
        for check in ("fit", "prior"):
            record.setdefault(f"{check}_standing", "unrecorded")
        fits, predictive = {}, None
        for name, entry in record.pop("fits").items():
            file = manifest.parent / Path(_draws_file(name)).name
            with xr.open_datatree(file, engine="h5netcdf") as tree:
                fits[name] = _fit(name, entry, tree, file)
                predictive = predictive or _predictive(tree)
        record["description"] = Description(**record["description"])
        for key in ANSWER_LISTS:
            record[key] = [Answer(**_with_nan(answer)) for answer in record[key]]
        record["effects"] = [_effects(each) for each in record.get("effects", [])]
        record["curves"] = [SurvivalCurve(**each) for each in record.get("curves", [])]
        record["sensitivity"] = {n: _with_nan(row) for n, row in record["sensitivity"].items()}
        if calibration := record.get("calibration"):
            outcomes = [Outcome(**_with_nan(each)) for each in calibration["datasets"]]
            record["calibration"] = Calibration(**calibration | {"datasets": outcomes})
        return Result(**record, fits=fits, predictive=predictive)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{manifest} is not a whole saved result: {error}") from None


def _draws_file(fit: str) -> str:
    return f"fit-{fit}.nc"


def _shallow(instance: Any, without: set[str]) -> dict[str, Any]:
    return {f.name: getattr(instance, f.name) for f in fields(instance) if f.name not in without}


def _record(result: Result) -> dict[str, Any]:
    record = {"format_version": FORMAT_VERSION, **_shallow(result, without={"fits", "predictive"})}
    record["description"] = asdict(result.description)
    record["calibration"] = result.calibration and asdict(result.calibration)
    record |= {key: list(map(asdict, getattr(result, key))) for key in ANSWER_LISTS}
    record["effects"] = list(map(_effects_record, result.effects))
    record["curves"] = list(map(asdict, result.curves))
    record["fits"] = {name: _fit_record(fit) for name, fit in result.fits.items()}
    return record


def _effects_record(effects: Effects) -> dict[str, Any]:
    """A ring is one string, "x,y x,y", since the indented JSON gives each number a line."""
    outlines = [
        [" ".join(f"{x},{y}" for x, y in ring) for ring in rings] for rings in effects.outlines
    ]
    return _shallow(effects, without=set()) | {"outlines": outlines}


def _effects(entry: dict[str, Any]) -> Effects:
    entry = entry | {key: np.array(entry[key], dtype=float).tolist() for key in EFFECT_FIGURES}
    entry["outlines"] = [
        [json.loads(f"[[{ring.replace(' ', '],[')}]]") for ring in rings]
        for rings in entry["outlines"]
    ]
    return Effects(**entry)


def _fit_record(fit: Fit) -> dict[str, Any]:
    return {
        **_shallow(fit, without={"name", "draws"}),
        "causes": list(map(asdict, fit.causes)),
        "differences": list(map(asdict, fit.differences)),
        **_shallow(fit.draws, without={"names", "values", *PER_DRAW}),
        "checksum": _checksum(fit.draws.values),
    }


def _checksum(values: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()[:16]


def _tree(draws: Draws, predictive: Predictive | None) -> xr.DataTree:
    tree = draws.to_datatree()
    if len(set(draws.lengths)) > 1:
        # ArviZ needs equal chains, so `posterior` holds them re-cut, and this holds every draw.
        tree["unequal_chains"] = xr.Dataset({"values": (("parameter", "row"), draws.values)})
    given = {name: getattr(draws, name) for name in PER_DRAW}
    if rows := {name: ("row", values) for name, values in given.items() if values is not None}:
        tree["rows"] = xr.Dataset(rows)
    if predictive is not None:
        labels = {"label": predictive.label, "position_label": predictive.position_label}
        labels |= {"reading": predictive.reading, "groups": json.dumps(predictive.groups)}
        observed = xr.Dataset({"y": ("observation", predictive.observed)}, attrs=labels)
        if predictive.position is not None:
            observed.coords["position"] = ("observation", predictive.position)
        tree["observed_data"] = observed
        replicated = ("chain", "draw", "observation"), predictive.replicated[None]
        tree["posterior_predictive"] = xr.Dataset({"y": replicated})
    return tree


def _predictive(tree: xr.DataTree) -> Predictive | None:
    if "observed_data" not in tree.children:
        return None
    observed = tree["observed_data"]
    return Predictive(
        observed=observed["y"].to_numpy(),
        replicated=tree["posterior_predictive/y"].to_numpy()[0],
        position=observed["position"].to_numpy() if "position" in observed.coords else None,
        label=observed.attrs["label"],
        position_label=observed.attrs["position_label"],
        groups=tuple(json.loads(observed.attrs.get("groups", "[]"))),
        reading=observed.attrs.get("reading", ""),
    )


def _fit(name: str, entry: dict[str, Any], tree: xr.DataTree, file: Path) -> Fit:
    if "unequal_chains" in tree.children:
        values = tree["unequal_chains/values"].to_numpy()
    else:
        stored = Draws.from_datatree(tree)
        values = stored.select(list(entry["parameters"])).values
    if _checksum(values) != entry["checksum"]:
        raise InputError(f"{file} does not hold the draws that {MANIFEST} describes. Run again.")
    per_draw: Any = tree["rows"].data_vars if "rows" in tree.children else {}
    draws = Draws(
        tuple(entry["parameters"]),
        values,
        tuple(entry["lengths"]),
        **{
            key: entry[key]
            for key in ("acceptance", "seconds", "divergences", "tuning", "ensemble")
        },
        notes=tuple(entry["notes"]),
        run_lengths=tuple(entry.get("run_lengths") or ()) or None,
        **{name: array.to_numpy() for name, array in per_draw.items()},
    )
    return Fit(
        name=name,
        verdict=entry["verdict"],
        reason=entry["reason"],
        resolution=_with_nan(entry)["resolution"],
        parameters={parameter: _with_nan(row) for parameter, row in entry["parameters"].items()},
        draws=draws,
        differences=[Difference(**_with_nan(difference)) for difference in entry["differences"]],
        causes=[Cause(**cause) for cause in entry["causes"]],
        missing=entry.get("missing", []),
        ruled_out=_with_nan(entry).get("ruled_out", math.nan),
    )


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _with_nan(record: dict[str, Any]) -> dict[str, Any]:
    return {key: math.nan if value is None else value for key, value in record.items()}
