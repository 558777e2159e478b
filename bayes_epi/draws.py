"""Posterior draws: named scalar parameters over one or more chains."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import xarray as xr

# In a DataTree a slash separates groups, and "chain" and "draw" name the axes.
SLASH, PRIME = "\N{DIVISION SLASH}", "\N{PRIME}"
# Each netCDF variable takes milliseconds, so a set such as herd[A], herd[B], ... is stored as one.
# A smaller set may be a category of a regression without an intercept, and stays as it is.
FEWEST_IN_A_SET = 10
LABEL_AXIS = "{}_label"
LABELLED = re.compile(r"([^\[]+)\[(.+)\]", re.DOTALL)
REGRESSION_TERM = re.compile(r"^[^\[]*\w\([^\[]*\[|\[T\.|\]:")  # C(age)[55], sex[T.m], a[x]:b[y]


@dataclass(frozen=True, eq=False)
class Draws:
    """`values` has one row a parameter, holding the chains end to end."""

    names: tuple[str, ...]
    values: np.ndarray = field(repr=False)
    lengths: tuple[int, ...]
    acceptance: dict[str, float] = field(default_factory=dict)
    seconds: float | None = None  # CPU time with warm-up, without compilation
    divergences: int | None = None
    tuning: dict[str, float] = field(default_factory=dict)
    ensemble: bool = False  # the chains are walkers that steer each other, as emcee's do
    notes: tuple[str, ...] = ()
    log_weights: np.ndarray | None = field(default=None, repr=False)  # one a draw, unnormalised
    # For resampled draws: a number that all copies of one particle share.
    particles: np.ndarray | None = field(default=None, repr=False)
    log_densities: np.ndarray | None = field(default=None, repr=False)  # as the sampler saved them
    run_lengths: tuple[int, ...] | None = None  # of the whole chains, if these are only their ends

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """From arrays shaped (chain, draw, ...), all with the same first two sizes."""
        chains, draws = next(iter(arrays.values())).shape[:2]
        names = [n for name, a in arrays.items() for n in element_names(name, a.shape[2:])]
        rows = [a.reshape(chains * draws, -1).T for a in arrays.values()]
        values = np.ascontiguousarray(np.concatenate(rows, dtype=float))
        return cls(tuple(names), values, (draws,) * chains)

    @classmethod
    def from_datatree(cls, tree: "xr.DataTree") -> Self:
        """From the `posterior` group."""
        arrays: dict[str, np.ndarray] = {}
        for stored, array in tree["posterior"].dataset.data_vars.items():
            name = str(stored).replace(SLASH, "/").removesuffix(PRIME)
            values = array.transpose("chain", "draw", ...).to_numpy()
            if (axis := LABEL_AXIS.format(stored)) in array.dims:
                labels = array.get_index(axis)
                arrays |= {f"{name}[{label}]": values[..., i] for i, label in enumerate(labels)}
            else:
                arrays[name] = values
        return cls.from_arrays(arrays)

    @classmethod
    def joined(cls, chains: Sequence["Draws"]) -> Self:
        """Single chains of the same parameters, as one set."""
        values = np.hstack([chain.values for chain in chains])
        return cls(chains[0].names, values, tuple(chain.size for chain in chains))

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @property
    def lengths_drawn(self) -> tuple[int, ...]:
        """Of the chains as they were run and summarised, however little of them was kept."""
        return self.run_lengths or self.lengths

    @property
    def size_drawn(self) -> int:
        return sum(self.lengths_drawn)

    @property
    def is_plain(self) -> bool:
        """Whether these are chains and no more: neither weighted nor resampled."""
        return self.log_weights is None and self.particles is None

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Scaled to average 1."""
        if self.log_weights is None:
            return None
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.mean()

    def mean(self, series: np.ndarray) -> Any:
        """The posterior mean of anything with one value a draw along its last axis."""
        if self.weights is None:
            return series.mean(axis=-1, dtype=float)
        return series @ self.weights / self.size

    def flat(self, name: str) -> np.ndarray:
        """One parameter's draws, with the chains end to end."""
        if name not in self.names:
            raise KeyError(f"{name!r} is not among {', '.join(self.names)}")
        return self.values[self.names.index(name)]

    def __getitem__(self, name: str) -> np.ndarray:
        """One parameter's draws, shaped (chain, draw)."""
        return self.by_chain(self.flat(name))

    def by_chain(self, series: np.ndarray) -> np.ndarray:
        """Fold a series with one value a draw into (chain, draw).

        Unequal chains are re-cut into equal ones, which loses less than one draw a chain.
        A gap between two of them then shows as a jump inside a chain, so R-hat still sees it.
        """
        chains = len(self.lengths)
        if self.ensemble and len(set(self.lengths)) > 1:  # walkers must stay in step
            return series[..., self._firsts()[:, None] + np.arange(min(self.lengths))]
        length = self.size // chains
        return series[..., : chains * length].reshape(*series.shape[:-1], chains, length)

    def chains(self) -> list[np.ndarray]:
        """Each chain at its true length, shaped (parameter, draw)."""
        return np.split(self.values, np.cumsum(self.lengths)[:-1], axis=1)

    def select(self, names: Sequence[str]) -> Self:
        if tuple(names) == self.names:
            return self
        position = {name: i for i, name in enumerate(self.names)}
        return replace(self, names=tuple(names), values=self.values[[position[n] for n in names]])

    def sliced(self, start: int = 0, stop: int | None = None, step: int = 1) -> Self:
        """The same stretch of every chain."""
        stretches = [
            np.arange(first, first + length)[start:stop:step]
            for first, length in zip(self._firsts(), self.lengths, strict=True)
        ]
        return self.taken(np.concatenate(stretches), tuple(map(len, stretches)))

    def taken(self, positions: np.ndarray, lengths: tuple[int, ...] | None = None) -> Self:
        """The draws at these positions, as one chain unless `lengths` divides them."""
        return replace(
            self,
            values=self.values.take(positions, axis=1),
            lengths=lengths or (len(positions),),
            log_weights=None if self.log_weights is None else self.log_weights[positions],
            particles=None if self.particles is None else self.particles[positions],
            log_densities=None if self.log_densities is None else self.log_densities[positions],
        )

    def equally_weighted(self) -> Self:
        """Each draw repeated in place as often as its weight says (systematic resampling)."""
        if self.weights is None or not np.isfinite(self.weights).all():
            return self
        positions = np.searchsorted(np.cumsum(self.weights), np.arange(self.size) + 0.5)
        return replace(self.taken(positions, self.lengths), log_weights=None)

    def thinned(self, most: int) -> Self:
        """At most about `most` evenly spaced draws."""
        return self if self.size <= most else self.sliced(step=-(-self.size // most))

    def shortened(self, length: int) -> Self:
        """The end of each chain. Unlike thinning, that keeps its autocorrelation."""
        if max(self.lengths) <= length:
            return self
        return replace(self.sliced(-length), run_lengths=self.lengths_drawn)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def place(self, position: int) -> str:
        """Where a column of `values` came from, counting from 1 as people do."""
        chain = int(np.searchsorted(np.cumsum(self.lengths), position, side="right"))
        return f"draw {position - sum(self.lengths[:chain]) + 1:,} of chain {chain + 1}"

    def arrays(self) -> dict[str, np.ndarray]:
        """Arrays shaped (chain, draw, ...), with whole vectors and matrices put back together."""
        folded = self.by_chain(self.values)
        arrays = {}
        for variable, rows in variables(self.names).items():
            names = [self.names[row] for row in rows]
            shape = tuple(i + 1 for i in split_name(names[-1])[1])
            if np.prod(shape) == len(names) and names == element_names(variable, shape):
                block = _rows(folded, rows)
                arrays[variable] = np.moveaxis(block, 0, -1).reshape(*folded.shape[1:], *shape)
            else:
                arrays.update(zip(names, (folded[row] for row in rows), strict=True))
        return arrays

    def to_datatree(self) -> "xr.DataTree":
        """The draws as ArviZ takes them."""
        import xarray as xr

        sets = _labelled_sets(self.names)
        in_sets = {row for rows in sets.values() for row in rows.values()}
        others = self.select([name for row, name in enumerate(self.names) if row not in in_sets])
        posterior = {}
        for given, array in others.arrays().items():
            name = given.replace("/", SLASH) + PRIME * (given in ("chain", "draw"))
            own_axes = (f"{name}_dim_{axis}" for axis in range(array.ndim - 2))
            posterior[name] = ("chain", "draw", *own_axes), array
        labels = {}
        for given, rows in sets.items():
            name = given.replace("/", SLASH)
            name += PRIME * (name in ("chain", "draw", *posterior))  # x may stand beside x[A]
            axis = LABEL_AXIS.format(name)
            labels[axis] = np.array(list(rows), dtype=object)
            block = self.by_chain(_rows(self.values, list(rows.values())))
            posterior[name] = ("chain", "draw", axis), np.moveaxis(block, 0, -1)
        dataset = xr.Dataset(posterior)
        numbered = {axis: np.arange(size) for axis, size in dataset.sizes.items()}
        groups = {"posterior": dataset.assign_coords(numbered | labels)}
        if self.log_weights is not None:
            log_weights = ("chain", "draw"), self.by_chain(self.log_weights)
            groups["sample_stats"] = xr.Dataset({"log_weight": log_weights})
        return xr.DataTree.from_dict(groups)

    def _firsts(self) -> np.ndarray:
        """The position at which each chain begins."""
        return np.cumsum([0, *self.lengths[:-1]])


def without_repeats(series: np.ndarray) -> np.ndarray:
    """The values that a chain moves to, leaving out its stays after a rejection."""
    return series[np.r_[True, series[1:] != series[:-1]]]


def element_names(variable: str, shape: tuple[int, ...]) -> list[str]:
    """The names that ArviZ gives to a variable's elements: theta[0], M[0, 1]."""
    if not shape:
        return [variable]
    return [f"{variable}[{', '.join(map(str, index))}]" for index in np.ndindex(shape)]


def split_name(name: str) -> tuple[str, tuple[int, ...]]:
    """ "M[0, 1]" gives ("M", (0, 1)), and "mu" gives ("mu", ())."""
    match = re.fullmatch(r"(.+)\[\s*(\d+(?:\s*,\s*\d+)*)\s*\]", name)
    return (match[1], tuple(map(int, match[2].split(",")))) if match else (name, ())


def _rows(values: np.ndarray, rising: list[int]) -> np.ndarray:
    adjacent = rising[-1] - rising[0] < len(rising)  # then a slice spares a copy
    return values[rising[0] : rising[-1] + 1] if adjacent else values[rising]


def _labelled_sets(names: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each set of parameters that are named by labels, the position of each label."""
    found: dict[str, dict[str, int]] = {}
    for position, name in enumerate(names):
        if (match := LABELLED.fullmatch(name)) and not REGRESSION_TERM.search(name):
            found.setdefault(match[1], {})[match[2]] = position

    def is_array(rows: dict[str, int]) -> bool:
        indices = [split_name(names[row])[1] for row in rows.values()]
        is_vector = list(rows) == [str(index) for index in range(len(rows))]
        return is_vector or all(len(index) > 1 for index in indices)

    large = {variable: rows for variable, rows in found.items() if len(rows) >= FEWEST_IN_A_SET}
    taken = {"chain", "draw"}.intersection(names)  # these have their prime already
    return {name: rows for name, rows in large.items() if name not in taken and not is_array(rows)}


def variables(names: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each variable's elements."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(split_name(name)[0], []).append(position)
    return positions
