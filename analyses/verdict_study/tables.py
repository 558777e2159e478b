"""The study's rows, summarised against its targets."""

import pandas as pd

MATERIAL = 0.05  # a fault must move a mean, an sd or a correlation by this much to count


def material_faults(rows: pd.DataFrame, trial: str = "fault") -> pd.DataFrame:
    faults = rows[rows["trial"] == trial]
    moved = faults.groupby(["posterior", "name"])["moved"].transform("median")
    return faults[(moved >= MATERIAL) | (faults["truth"] == "duplicate-chains")]


def headline(rows: pd.DataFrame) -> pd.DataFrame:
    trial = {name: rows[rows["trial"] == name] for name in rows["trial"].unique()}
    right = trial["right"][trial["right"]["form"] == "chains"]
    faults, unlisted = material_faults(rows), material_faults(rows, "unlisted")
    lines = {"Right chains called wrong": _flagged(right)}
    lines["Right chains passed at ESS 10,000"] = _passed(right[right["ess"] == 10_000])
    lines["Mean off by 0.1 sd passed"] = _passed(trial["shift 0.1"])
    if "combination" in trial:
        lines["A linear combination off by 0.1 sd passed"] = _passed(trial["combination"])
    lines["One wrong chain of 52 passed"] = _passed(trial["one wrong chain"])
    lines["Mean off by 0.05 sd caught at ESS 20,000"] = _flagged(trial["shift 0.05"])
    lines["Catalogued faults caught at ESS 20,000"] = _flagged(faults)
    for label, share in _named(faults).items():
        lines[f"… {label.lower()}"] = {"runs": len(faults), "bayes-epi": share}
    lines["Uncatalogued faults passed"] = _passed(unlisted)
    lines["… caught at ESS 20,000"] = _flagged(unlisted[unlisted["ess"] == 20_000])
    wrong = _named(unlisted)["Wrong cause called likely"]
    lines["… given a wrong cause as likely"] = {"runs": len(unlisted), "bayes-epi": wrong}
    if "kept aside" in trial:
        unseen = material_faults(rows, "kept aside")
        lines["Unseen faults passed"] = _passed(unseen)
        wrong = _named(unseen)["Wrong cause called likely"]
        lines["… and given a wrong cause as likely"] = {"runs": len(unseen), "bayes-epi": wrong}
    return pd.DataFrame(lines).T


def by_form(rows: pd.DataFrame) -> pd.DataFrame:
    lines = {}
    for form, group in rows[rows["trial"] == "right"].groupby("form", sort=False):
        long_enough = group[group["ess"].between(10_000, 20_000)]
        reached = long_enough[long_enough["measured_ess"] >= 8_000]
        lines[form] = {
            "runs": len(group),
            "Called wrong": (group["verdict"] == "disagree").mean(),
            "Passed at ESS 10,000": (long_enough["verdict"] == "agree").mean(),
            "… of those that reached 8,000": (reached["verdict"] == "agree").mean(),
        }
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
    fair = faults["truth"].fillna("").str.split()
    right = pd.Series([c in f for c, f in zip(faults["cause"], fair, strict=True)], faults.index)
    return {
        "Right cause named first": right.mean(),
        "Right cause called likely": (right & faults["likely"]).mean(),
        "Wrong cause called likely": (~right & faults["likely"]).mean(),
    }
