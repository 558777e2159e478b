"""The study's rows, summarised against its targets."""

import pandas as pd

MATERIAL = 0.05  # a fault must move a mean, an sd or a correlation by this much to count


def material_faults(rows: pd.DataFrame) -> pd.DataFrame:
    faults = rows[rows["trial"] == "fault"]
    moved = faults.groupby(["posterior", "name"])["moved"].transform("median")
    return faults[(moved >= MATERIAL) | (faults["truth"] == "duplicate-chains")]


def headline(rows: pd.DataFrame) -> pd.DataFrame:
    right, faults = rows[rows["trial"] == "right"], material_faults(rows)
    lines = {"Right samplers called wrong": _flagged(right)}
    lines |= {f"… at ESS {ess:,}": _flagged(group) for ess, group in right.groupby("ess")}
    lines["Right samplers passed at ESS 10,000"] = _passed(right[right["ess"] == 10_000])
    lines["Mean off by 0.1 sd passed"] = _passed(rows[rows["trial"] == "shift 0.1"])
    lines["Mean off by 0.05 sd caught at ESS 20,000"] = _flagged(
        rows[rows["trial"] == "shift 0.05"]
    )
    lines["Faults caught at ESS 20,000"] = _flagged(faults)
    named = _named(faults)
    lines |= {label: {"runs": len(faults), "bayes-epi": share} for label, share in named.items()}
    return pd.DataFrame(lines).T


def by_fault(rows: pd.DataFrame) -> pd.DataFrame:
    groups = material_faults(rows).groupby("truth", sort=False)
    return pd.DataFrame({cause: _flagged(group) | _named(group) for cause, group in groups}).T


def markdown(table: pd.DataFrame) -> str:
    def cell(column: str, value: float) -> str:
        return "" if pd.isna(value) else f"{value:,.0f}" if column == "runs" else f"{value:.1%}"

    lines = [["", *table.columns], ["---", *["---:"] * table.shape[1]]]
    lines += [[label, *(cell(*each) for each in row.items())] for label, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _flagged(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "runs": len(rows),
        "bayes-epi": (rows["verdict"] == "disagree").mean(),
        "R-hat and ESS": rows["r_hat_flags"].mean(),
        "KS test": rows["ks_flags"].mean(),
    }


def _passed(rows: pd.DataFrame) -> dict[str, float]:
    peers = {name: 1 - share for name, share in _flagged(rows).items()}
    return peers | {"runs": len(rows), "bayes-epi": (rows["verdict"] == "agree").mean()}


def _named(faults: pd.DataFrame) -> dict[str, float]:
    right = faults["cause"] == faults["truth"]
    return {
        "Right cause named first": right.mean(),
        "Wrong cause called likely": (~right & faults["likely"]).mean(),
    }
