"""One data set of a calibration, and the JSON that lets its fit be repeated."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.errors import InputError

OWN = "your own data"
WITHHELD = "These are your own data, which are not saved. They come with the model."
COUNTERS = {"seed": 0, "number": 1, "planned": 1}  # and the least that each may be


@dataclass(frozen=True, eq=False)
class Dataset:
    data: Mapping[str, np.ndarray]
    made: str
    seed: int  # the command's, which with `number` fixes the random streams
    number: int
    planned: int  # how many data sets share the false alarms
    # The parameters behind the data, but only if both were drawn unselected from the model.
    truth: np.ndarray | None = None

    @property
    def stream(self) -> int:
        return int(np.random.SeedSequence([self.seed, self.number]).generate_state(1)[0])

    def record(self, private: bool) -> dict[str, Any]:
        about = {"made": self.made} | {name: getattr(self, name) for name in COUNTERS}
        if private and self.made == OWN:
            return about | {"note": WITHHELD}
        return about | {"data": {name: values.tolist() for name, values in self.data.items()}}


def read_dataset(source: Any, own: Mapping[str, np.ndarray]) -> Dataset:
    """From a file or a record. `own` are the model's data, whose form it must have."""
    place = "The data set" if isinstance(source, Mapping) else str(source)
    try:
        record = source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes())
        made, counters = str(record["made"]), {name: record[name] for name in COUNTERS}
        if not all(type(n) is int and n >= COUNTERS[name] for name, n in counters.items()):
            raise ValueError
        given = record.get("data", own) if made == OWN else record["data"]
        data = {name: np.array(values, dtype=float) for name, values in given.items()}
    except OSError as error:
        raise InputError(f"Cannot read {place}: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{place} is not as calibrate saves one. Give the dataset.json beside its report."
        ) from None
    if {n: v.shape for n, v in data.items()} != {n: v.shape for n, v in own.items()}:
        raise InputError(
            f"{place} holds {form_of(data)}, but the model observes {form_of(own)}. Give the "
            "model that it was made for."
        )
    for name, values in data.items():
        counts = own[name].dtype.kind != "f"
        if not np.isfinite(values).all() or (counts and np.any(values % 1)):
            kind = "whole" if counts else "finite"
            raise InputError(f"{place}: {name} must hold {kind} numbers only. Correct it.")
    return Dataset({name: data[name].astype(own[name].dtype) for name in own}, made, **counters)


def form_of(data: Mapping[str, np.ndarray]) -> str:
    return ", ".join(f"{name!r} of shape {values.shape}" for name, values in data.items()) or "none"
