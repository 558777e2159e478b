"""Which function of a script is its sampler? The script is read, and not run, to find out."""

import ast
import warnings
from pathlib import Path

from bayes_epi.errors import InputError
from bayes_epi.io.draws.callables import LENGTH_NAMES
from bayes_epi.wording import listed

OFFERED = {"rng", "seed", "chain", *LENGTH_NAMES}
# Only these may be assigned or imported: `chain = ...` is far more often an array.
SURE_NAMES = ("sampler", "one_chain", "sample")
USUAL_NAMES = (*SURE_NAMES, "run", "run_chain", "chain", "mcmc", "run_mcmc", "metropolis", "gibbs")


def sampler_in(script: Path) -> str:
    found = possible_samplers(script)
    if len(found) > 1:
        raise InputError(
            f"Cannot tell which function of {script.name} is the sampler: {listed(found)}. "
            f"Call only that one `sample`, or name it, as in {script.name}:{found[0]}."
        )
    if not found:
        raise InputError(
            f"{script.name} has no function that can be run as a sampler. Define "
            "`sample(rng, draws)`, which returns one chain and has defaults for any other "
            "parameters, or hand in the file of draws that the script writes."
        )
    return found[0]


def possible_samplers(script: Path) -> list[str]:
    body = _parsed(script).body
    functions = [node for node in body if isinstance(node, ast.FunctionDef) and _may_sample(node)]
    if usual := [f.name for f in functions if f.name in USUAL_NAMES and len(_unknown(f)) <= 1]:
        # A lone unknown parameter would be given the generator, but is as likely to be the data.
        ready = [f.name for f in functions if f.name in usual and not _unknown(f)]
        found = [name for name in ready if name in SURE_NAMES] or ready
        found = found or _by_signature(functions) or usual
    else:
        found = _by_signature(functions) or [n for n in _bound(body) if n in SURE_NAMES]
    return list(dict.fromkeys(found))


def imported_by(script: Path) -> set[str]:
    """The top-level modules that it imports. A script that cannot be read imports none."""
    try:
        nodes = list(ast.walk(_parsed(script)))
    except InputError:
        return set()
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    return {module.partition(".")[0] for module in modules} - {script.stem}


def _parsed(script: Path) -> ast.Module:
    try:
        if not script.is_file():
            raise InputError(f"{script}: no such file.")
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(script.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {script}: {error.strerror}. Check the path.") from None
    except (SyntaxError, RecursionError, MemoryError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        said = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        raise InputError(f"{script.name}{line}: {said}. Correct it.") from None


def _by_signature(functions: list[ast.FunctionDef]) -> list[str]:
    """Not propose(rng), which another function calls, nor load_data(), which asks for nothing."""
    called = {
        node.func.id
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    ready = [f for f in functions if not _unknown(f) and f.name not in called]
    asking = [f for f in ready if OFFERED & {a.arg for a in (*_positional(f), *f.args.kwonlyargs)}]
    return [f.name for f in (ready if len(functions) == 1 else asking)]


def _may_sample(function: ast.FunctionDef) -> bool:
    """Not a main() that only saves or plots. One that asks for a generator is given its chance."""
    if function.name in SURE_NAMES or "rng" in [each.arg for each in _positional(function)]:
        return True
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def _positional(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def _unknown(function: ast.FunctionDef) -> set[str]:
    """The parameters that have no default, and that we have nothing for."""
    arguments, positional = function.args, _positional(function)
    required = positional[: len(positional) - len(arguments.defaults)]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    required += [argument for argument, default in keywords if default is None]
    return {argument.arg for argument in required} - OFFERED


def _bound(body: list[ast.stmt]) -> list[str]:
    """Names that are assigned or imported, as by `sampler = make(step=0.5)`."""
    names = []
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.module != "random":
            names += [each.asname or each.name for each in node.names]
        elif isinstance(node, ast.Assign):
            names += [target.id for target in node.targets if isinstance(target, ast.Name)]
    return names
