"""NUTS on a model's own density and gradient, run by nutpie.

This file alone builds nutpie's private CompiledPyMCModel. pyproject.toml pins the version.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
from numba import carray, cfunc, types
from numba.extending import is_jitted
from nutpie.compile_pymc import CompiledPyMCModel
from nutpie.compiled_pyfunc import from_pyfunc

from bayes_epi import cores
from bayes_epi.draws import Draws
from bayes_epi.engines.ladder import Tuning
from bayes_epi.errors import InputError
from bayes_epi.posterior.flat import Flat
from bayes_epi.samplers.chains import random_streams
from bayes_epi.samplers.starts import conditional_scales
from bayes_epi.wording import listed

_POINTER = types.CPointer(types.float64)
FURTHEST_FALL = 1e4  # of a start's log density, as a multiple of that at the model's initial point
MOST_RETREATS = 10


class Nuts:
    """Compiles once, and samples as often as asked.

    nutpie.compile_pymc_model builds the same object, but recompiles for several seconds in
    every process. Writing its two small C callbacks here takes a fraction of a second.
    """

    def __init__(self, model: Flat, standardised: bool = False) -> None:
        self.model = model
        function, data = model.log_density_and_gradient
        centre = model.start

        # nutpie assumes that parameters are roughly of size 1. Rescale those that are far from it.
        self.scale = np.ones(centre.size)
        if not standardised:
            scale = conditional_scales(lambda x: float(function(x, *data)[0]), centre)
            decades = abs(np.log10(scale))  # past 29 the search found no scale: a cliff, or a flat
            self.scale = np.where((decades > 2) & (decades < 29), scale, 1.0)

        self._callback = None
        if is_jitted(function):
            self._callback = _as_callback(function, data, centre, self.scale)

    def sample(
        self,
        tuning: Tuning,
        draws: int,
        chains: int,
        seed: int,
        start: np.ndarray | None = None,
        progress_bar: bool = False,
        thin: int = 1,
    ) -> tuple[Draws, float]:
        """The draws, and the gradients that one took. `start` is a position for all chains."""
        options: dict[str, Any] = {}
        if tuning.learn_correlations:
            options = {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": 2.0}
        began = time.process_time()
        # Left to block, nutpie would swallow Ctrl-C and return a partial trace.
        running = nutpie.sample(
            self._for_nutpie(start),
            draws=draws,
            tune=tuning.warm_up,
            chains=chains,
            cores=min(chains, cores.available()) if self._callback else 1,  # Python has one
            seed=int(random_streams("nuts", seed, 1)[0].integers(2**63)),
            target_accept=tuning.target_accept,
            maxdepth=tuning.tree_depth,
            save_warmup=False,
            progress_bar=progress_bar,
            blocking=False,
            **options,
        )
        try:
            trace = running.wait()
        except BaseException as error:
            # A panic in nutpie's Rust is no Exception, and has no class that can be imported.
            if not isinstance(error, RuntimeError) and type(error).__name__ != "PanicException":
                raise
            self._refuse_idle_parameters()
            raise InputError(
                "NUTS could not start or go on. Check that the model's density is finite at its "
                f"initial point (model.debug()), and set initval= if not. nutpie said: "
                f"{str(error).splitlines()[0]}"
            ) from None
        seconds = time.process_time() - began
        kept = trace.posterior["point"].to_numpy()[:, ::thin]
        points = kept.reshape(-1, self.scale.size)
        values = self.model.expand((self.model.start + self.scale * points).T)
        stats = trace.sample_stats
        return Draws(
            self.model.names,
            values,
            (kept.shape[1],) * chains,
            acceptance={"joint": float(stats["mean_tree_accept"].mean())},
            seconds=seconds,
            tuning=tuning.recorded(),
            divergences=int(stats["diverging"].sum()),
        ), float(stats["n_steps"].mean())

    def _for_nutpie(self, start: np.ndarray | None) -> Any:
        size = self.scale.size

        def initial_point(seed: int) -> np.ndarray:
            jitter = np.random.default_rng(seed).uniform(-2, 2, size)
            if start is None:
                return self._within_reach(jitter)
            # nutpie refuses a start at which any slope is exactly 0.
            return (start - self.model.start) / self.scale + 1e-6 * jitter

        if self._callback is None:
            return from_pyfunc(
                size,
                make_logp_fn=lambda: self._in_python,
                make_expand_fn=lambda *_: lambda point: {"point": point.copy()},
                expanded_dtypes=[np.dtype(float)],
                expanded_shapes=[(size,)],
                expanded_names=["point"],
                make_initial_point_fn=initial_point,
            )
        return CompiledPyMCModel(
            dims={},
            compiled_logp_func=self._callback,
            compiled_expand_func=_keep_point,
            initial_point_func=initial_point,
            shared_data={},
            shared_var_keys={},
            user_data=np.zeros(1),
            n_expanded=size,
            shape_info=(["point"], [slice(0, size)], [(size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=size,
            _shapes={"point": (size,)},
            _coords={},
        )

    def _refuse_idle_parameters(self) -> None:
        """nutpie will not start where a slope is exactly 0, and does not say whose."""
        points = np.random.default_rng(0).uniform(-1, 1, (3, self.scale.size))
        values, slopes = zip(*map(self._in_python, points), strict=True)
        if not (np.isfinite(values).all() and (idle := ~np.any(slopes, axis=0)).any()):
            return
        before, after = self.model.expand(np.c_[self.model.start, self.model.start + idle]).T
        names = [n for n, a, b in zip(self.model.names, before, after, strict=True) if a != b]
        raise InputError(
            f"The model's density does not depend on {listed(names, 4)}, so the posterior is "
            "improper. Put it in the likelihood, give it a proper prior, or remove it."
        ) from None

    def _within_reach(self, jitter: np.ndarray) -> np.ndarray:
        """From where the density is absurdly low, as exp() soon makes it, warm-up breaks down."""
        usual = self._in_python(np.zeros(jitter.size))[0]
        floor = usual - FURTHEST_FALL * max(1.0, abs(usual))
        for _ in range(MOST_RETREATS):
            if not -np.inf < self._in_python(jitter)[0] < floor:  # nutpie redraws one at -inf
                break
            jitter = jitter / 2
        return jitter

    def _in_python(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        function, data = self.model.log_density_and_gradient
        with np.errstate(all="ignore"):
            value, slope = function(self.model.start + self.scale * point, *data)
        return float(value), slope * self.scale


def _as_callback(function: Callable, data: tuple, centre: np.ndarray, scale: np.ndarray) -> Any:
    size = centre.size

    @cfunc(types.int64(types.uint64, _POINTER, _POINTER, _POINTER, types.voidptr))
    def log_density_and_gradient(
        _: int, point: Any, gradient: Any, log_density: Any, __: Any
    ) -> int:
        position = carray(point, size).copy()
        for j in range(size):
            position[j] = centre[j] + scale[j] * position[j]
        arguments = (position, *data)  # Numba cannot build this inside a try
        try:
            value, slope = function(*arguments)
        except Exception:
            return 1  # to nutpie, a positive status means "reject this point"
        total = log_density[0] = value.item()
        for j in range(size):
            gradient[j] = slope[j] * scale[j]
            total += gradient[j]
        return 0 if abs(total) < np.inf else 1

    return log_density_and_gradient


@cfunc(types.int64(types.uint64, types.uint64, _POINTER, _POINTER, types.voidptr), cache=True)
def _keep_point(size: int, _: int, point: Any, out: Any, __: Any) -> int:
    for j in range(size):
        out[j] = point[j]
    return 0
