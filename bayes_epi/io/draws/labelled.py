"""Draws in xarray objects, whose axes have names and coordinates."""

import itertools
from typing import Any

import numpy as np

from bayes_epi.draws import PRIME, SLASH, Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.supplied import FORMS, Cell, Supplied, check_size, floats
from bayes_epi.io.draws.weights import may_be_weight


def from_xarray(data: Any, source: str) -> Supplied:
    import xarray as xr

    groups = data.children if isinstance(data, xr.DataTree) else {}
    posterior = _dataset(groups.get("posterior", data))
    arrays = {name: array for name, array in posterior.data_vars.items() if "draw" in array.dims}
    if not arrays:
        raise InputError(f"{source} has no posterior group with a draw dimension. {FORMS}")
    for name, array in posterior.coords.items():
        if "draw" in array.dims and may_be_weight(str(name)):
            arrays[name] = array
    if "sample_stats" in groups:
        arrays |= _statistics(_dataset(groups["sample_stats"]), posterior, source)
    check_size(sum(array.size for array in arrays.values()), source)
    chains, cells, rows, labelled = posterior.sizes.get("chain", 1), [], [], False
    for stored, array in arrays.items():
        array = array if "chain" in array.dims else array.expand_dims(chain=chains)
        array = array.transpose(..., "chain", "draw")
        name = str(stored).replace(SLASH, "/").removesuffix(PRIME)
        dims = tuple(map(str, array.dims[:-2]))
        # By label, since a selection or a sort moves elements from their positions.
        axes = [list(map(_text, array.get_index(dim))) for dim in array.dims[:-2]]
        own = [Cell(name, dims, labels) for labels in itertools.product(*axes)]
        rows.append(floats(array.to_numpy(), f"{name!r} in {source}").reshape(len(own), -1))
        cells += own
        labelled = labelled or any(dim in array.coords for dim in array.dims[:-2])
    ensemble = posterior.attrs.get("inference_library") == "emcee"
    lengths = (posterior.sizes["draw"],) * chains
    names = tuple(cell.column for cell in cells)
    supplied = Supplied(
        Draws(names, np.concatenate(rows), lengths, ensemble=ensemble),
        source,
        base=None if labelled else 0,
        labelled=labelled,
        cells={cell.column: cell for cell in cells if len(cell.dims) > 1},
    )
    if "diverging" in groups.get("sample_stats", {}):
        return supplied.diverging(int(groups["sample_stats"]["diverging"].sum()))
    return supplied


def _dataset(group: Any) -> Any:
    import xarray as xr

    if isinstance(group, xr.DataTree):
        group = group.to_dataset()
    elif isinstance(group, xr.DataArray):
        group = group.to_dataset(name=group.name or "draws")
    if "sample" in group.dims and {"chain", "draw"} <= {*group.xindexes}:
        return group.unstack("sample")  # as az.extract leaves it
    return group


def _statistics(statistics: Any, posterior: Any, source: str) -> dict[str, Any]:
    """Those with one number a draw, since any may be the weights. They are named as Stan's are."""
    sizes = {dim: posterior.sizes[dim] for dim in ("chain", "draw") if dim in posterior.dims}
    for dim in sizes.keys() & posterior.indexes.keys() & statistics.indexes.keys():
        own, wanted = statistics.indexes[dim], posterior.indexes[dim]
        if own.is_unique and wanted.isin(own).all():  # the posterior may have been cut or sorted
            statistics = statistics.sel({dim: wanted})
    found = {}
    for name, array in statistics.data_vars.items():
        if dict(array.sizes) == sizes and array.dtype.kind in "biuf":
            found[f"{name}__"] = array
        elif may_be_weight(str(name)):
            raise InputError(
                f"{source}: {name} in sample_stats is shaped {dict(array.sizes)}, but the "
                f"posterior {sizes}. Save one weight a draw, or remove it."
            )
    return found


def _text(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)
