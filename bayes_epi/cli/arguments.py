"""What the command line accepts."""

import argparse
import re

from bayes_epi.catalogue import (
    CALIBRATION_TOLERANCE,
    DEFAULT_CHAINS,
    DEFAULT_DATASETS,
    DEFAULT_SEED,
    DEFAULT_TIME_LIMIT,
    DEFAULT_TOLERANCE,
    METHODS,
    SAMPLERS,
)

MODEL_HELP = "an example, a model with --data, path/to/file.py:function, model.bug or model.stan"
EXIT_HELP = "exit status: 0 agree, 1 disagree, 2 bad input, 3 inconclusive, 4 internal error"


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="bayes-epi",
        description="Is this MCMC sampler right? Compare it with NUTS and get a verdict.",
        epilog=EXIT_HELP,
    )
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("list", help="show the examples, models and samplers")

    run = commands.add_parser(
        "run", help="run every sampler that applies against NUTS", epilog=EXIT_HELP
    )
    run.add_argument("model", metavar="MODEL", help=f"all, {MODEL_HELP}")
    _model_options(run)
    sampling = _sampling_options(run, "draws per chain (default: enough for a verdict)")
    sampling.add_argument("--samplers", metavar="A,B", help=f"some of {', '.join(SAMPLERS)}")
    sampling.add_argument(
        "--grid-limits",
        action="append",
        type=_limits,
        metavar="NAME=LOW:HIGH",
        help="hand-set limits for the grid sampler (repeatable)",
    )
    _output_options(run)

    check = commands.add_parser("check", help="check your draws against NUTS", epilog=EXIT_HELP)
    check.add_argument(
        "source",
        nargs="+",
        metavar="DRAWS",
        help="CSV, CODA, CmdStan, netCDF, NumPy or .rds files, sampler.py:function or a model",
    )
    against = check.add_mutually_exclusive_group(required=True)
    against.add_argument("--model", metavar="MODEL", help=MODEL_HELP)
    against.add_argument(
        "--reference", nargs="+", metavar="DRAWS", help="trusted draws, in place of a model"
    )
    check.add_argument(
        "--reference-warmup",
        type=int,
        default=0,
        metavar="N",
        help="drop N from each trusted chain",
    )
    check.add_argument(
        "--each", action="store_true", help="a verdict for each source, or each file in a folder"
    )
    check.add_argument(
        "--time-limit",
        type=float,
        default=DEFAULT_TIME_LIMIT,
        metavar="SECONDS",
        help="with --each, for one script (default: %(default)s)",
    )
    _model_options(check)
    _reading_options(check)
    _sampling_options(check, "draws per chain to ask of sampler.py:function")
    _output_options(check)

    calibrate = commands.add_parser(
        "calibrate", help="check your sampler on many simulated data sets", epilog=EXIT_HELP
    )
    calibrate.add_argument(
        "fit", metavar="FILE.py:FUNCTION", help="fit(data, rng), which returns one chain"
    )
    calibrate.add_argument(
        "--model",
        required=True,
        metavar="MODEL",
        help="an example, a model with --data, or path/to/file.py:function for a PyMC model",
    )
    calibrate.add_argument(
        "--datasets",
        type=int,
        metavar="N",
        help=f"how many to fit (default: {DEFAULT_DATASETS}, or more if ranks must decide)",
    )
    calibrate.add_argument("--dataset", metavar="FILE", help="repeat one that was saved")
    _model_options(calibrate)
    _reading_options(calibrate)
    _sampling_options(calibrate, "draws to ask of the function, if it takes `draws`")
    _output_options(calibrate)
    calibrate.set_defaults(chains=1, tolerance=CALIBRATION_TOLERANCE)
    return top


def _model_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("data and priors")
    group.add_argument(
        "--data",
        metavar="FILE",
        help="a CSV, TSV or Excel file; for BUGS and Stan, JSON or R's dump",
    )
    group.add_argument(
        "--column",
        action="append",
        type=_assignment,
        metavar="ROLE=HEADER",
        help="the column that plays a role, if its header differs (repeatable)",
    )
    group.add_argument("--missing", choices=["drop"], help="leave out rows with a missing value")
    group.add_argument("--na", metavar="CODES", help="exactly the codes that mean missing: NA,-999")
    group.add_argument("--event", metavar="VALUE", help="the outcome's value that is the event")
    group.add_argument(
        "--keep-totals", action="store_true", default=None, help="keep rows that look like totals"
    )
    group.add_argument(
        "--prior",
        action="append",
        metavar="PRIOR",
        help="a named set such as conjugate, or 'mu=normal(50, sd=10)' (repeatable)",
    )
    group.add_argument(
        "--formula", metavar="TEXT", help="for regression: 'cases ~ smoker + C(age)'"
    )
    group.add_argument(
        "--family",
        metavar="NAME",
        help="for regression, one of normal, binomial, poisson, negative-binomial, cox or weibull",
    )
    group.add_argument(
        "--likelihood",
        metavar="NAME",
        help="for meta-analysis: conditional (the default) or control-baseline",
    )
    group.add_argument(
        "--neighbours", metavar="FILE", help="for spatial(): an edge list, a GAL file or boundaries"
    )
    group.add_argument(
        "--monitor", type=_names, metavar="A,B", help="for BUGS: the nodes to record"
    )
    group.add_argument("--inits", metavar="FILE", help="for BUGS: starting values")

    group = command.add_argument_group("questions")
    group.add_argument(
        "--measure", metavar="NAME", help="such as risk-ratio, risk-difference or odds-ratio"
    )
    group.add_argument("--by", metavar="COLUMN", help="also give the effect within each level")
    group.add_argument(
        "--derive",
        action="append",
        type=_derivation,
        metavar="[NAME=]EXPRESSION",
        help="also report 'ED50=-Intercept/dose', or the probability of 'beta<0' (repeatable)",
    )
    group.add_argument(
        "--predict",
        action="append",
        type=_assignment,
        metavar="COVARIATE=A,B",
        help="predict at these values, such as miles=2,4,6 (repeatable)",
    )


def _reading_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading the draws")
    group.add_argument(
        "--map",
        action="append",
        type=_assignment,
        metavar="NAME=EXPRESSION",
        help="a model parameter in terms of your columns, such as 'sigma2=1/tau' (repeatable)",
    )
    group.add_argument("--names", type=_names, metavar="A,B", help="name the columns, in order")
    group.add_argument("--only", type=_names, metavar="A,B", help="compare only these parameters")
    group.add_argument("--weights", metavar="COLUMN", help="each draw's weight, or none")
    group.add_argument(
        "--log-weights", metavar="COLUMN", help="the logarithm of each draw's weight"
    )
    group.add_argument(
        "--log-density", metavar="COLUMN", help="the sampler's own log density, or none"
    )
    group.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        metavar="NAME",
        help=f"the kind of sampler, which decides what is looked for: {', '.join(METHODS)}",
    )
    group.add_argument("--warmup", type=int, default=0, metavar="N", help="drop N from each chain")
    group.add_argument("--thin", type=int, default=1, metavar="N", help="keep every Nth draw")


def _sampling_options(command: argparse.ArgumentParser, draws: str) -> argparse._ArgumentGroup:
    group = command.add_argument_group("sampling")
    group.add_argument("--draws", type=int, metavar="N", help=draws)
    default = "(default: %(default)s)"
    group.add_argument("--chains", type=int, metavar="N", default=DEFAULT_CHAINS, help=default)
    group.add_argument("--seed", type=int, metavar="N", default=DEFAULT_SEED, help=default)
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="SD",
        default=DEFAULT_TOLERANCE,
        help=f"the largest error, in posterior sds, that agree may leave open {default}",
    )
    group.add_argument("--no-cache", action="store_true", help="sample a fresh reference")
    return group


def _output_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("output")
    group.add_argument("--out", metavar="DIR", help="where to save (default: under results/)")
    group.add_argument("--details", action="store_true", help="also print the samplers' tables")
    group.add_argument("--json", action="store_true", help="print result.json, not a table")
    group.add_argument(
        "--include-data", action="store_true", help="put the records in the report and saved files"
    )
    group.add_argument("--no-report", action="store_true", help="skip the HTML report")


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise argparse.ArgumentTypeError(f"write {text!r} as NAME=VALUE")
    return name.strip(), value.strip()


def _derivation(text: str) -> tuple[str, str]:
    """The = of <=, >=, == or != names nothing."""
    named = re.fullmatch(r"([^<>=!]+)=(?!=)(.+)", text, re.DOTALL)
    return (named[1].strip(), named[2].strip()) if named else (text.strip(), text.strip())


def _names(text: str) -> list[str]:
    """Split at commas, but not at the one in M[0, 1]."""
    return [name.strip() for name in re.split(r",(?![^\[]*\])", text) if name.strip()]


def _limits(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, span = _assignment(text)
    try:
        low, high = (float(end) if end.strip() else None for end in span.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"write {text!r} as NAME=LOW:HIGH") from None
    return name, (low, high)
