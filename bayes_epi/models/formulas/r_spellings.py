"""A formula as R users write it, in the words that formulaic knows."""

import re

NAME = r"`[^`]+`|[^\W\d][\w.]*"
STRING = r"""'[^']*'|"[^"]*\""""
TOKEN = re.compile(rf"{STRING}|`[^`]*`|[\d.]+(?:[eE][-+]?\d+)?|[^\W\d][\w.]*(?:\s*\()?|.", re.S)
RENAMED = {"factor(": "C(", "as.factor(": "C(", "sqrt(": "np.sqrt("}
RELEVEL = re.compile(
    rf"\brelevel\(\s*(?:C\(\s*({NAME})\s*\)|({NAME}))\s*,\s*(?:ref\s*=\s*)?({STRING}|[\d.]+)\s*\)"
)
OFFSET = re.compile(rf"(?:\+|(?<=~))\s*offset\(\s*log\(\s*({NAME})\s*\)\s*\)")
CBIND = re.compile(rf"\s*cbind\(\s*({NAME})\s*,\s*({NAME})\s*(-\s*\1\s*)?\)\s*(?=~)")
_RANDOM = "For a normal random intercept, write (1 | GROUP)."
_SPLINE = "For a spline, write bs(COLUMN, df=4)."
# R's terms that we lack. The nearest of ours is another model, so the user must choose it.
INSTEAD = {
    "frailty": _RANDOM,
    "cluster": "There are no robust standard errors. If the term only joins one person's rows, "
    f"and nobody has two events, leave it out. {_RANDOM}",
    "tt": "For an effect that changes with time, split the rows and use Surv(start, stop, event).",
    "ns": _SPLINE,
    "pspline": _SPLINE,
    "rcs": _SPLINE,
    "s": _SPLINE,
}


def instead_of(term: str) -> str:
    """What to write for one of R's terms that we lack, such as frailty.gaussian(x); else empty."""
    call = re.match(r"(\w+)[\w.]*\(", term)
    return INSTEAD.get(call[1], "") if call else ""


def translated(text: str) -> str:
    """factor() becomes C(), ^ in a call is a power, and bmi.kg is one name."""
    tokens = []
    brackets: list[str] = []
    for token in TOKEN.findall(text):
        if token.endswith("("):
            brackets.append(token)
        elif token == ")" and brackets:
            brackets.pop()
        elif token == "^" and any(bracket != "(" for bracket in brackets):
            token = "**"
        elif "." in token and re.fullmatch(r"[^\W\d][\w.]*", token):
            token = f"`{token}`"
        tokens.append(RENAMED.get(token, token))
    return "".join(tokens)


def take_references(text: str) -> tuple[str, dict[str, str]]:
    """The formula with each relevel() as C(), and the reference level of each such column."""
    references = {
        (in_factor or bare).strip("`"): level.strip("'\"")
        for in_factor, bare, level in RELEVEL.findall(text)
    }
    return RELEVEL.sub(r"C(\1\2)", text), references


def take_offset(text: str) -> tuple[str, str]:
    """The formula without its offset(log(x)), and x."""
    found = OFFSET.search(text)
    if not found:
        return text, ""
    before, after = text[: found.start()], text[found.end() :]
    if after.strip()[:1] not in ("", "+", "-"):  # part of a larger term, which is refused later
        return text, ""
    if before.endswith("~"):
        before += " 1"
    return before + after, found[1].strip("`")


def take_cbind(text: str) -> tuple[str, str, str]:
    """The formula with its events alone on the left; the column of non-events, or of trials."""
    found = CBIND.match(text)
    if not found:
        return text, "", ""
    rest, other = found[1] + text[found.end() :], found[2].strip("`")
    return (rest, "", other) if found[3] else (rest, other, "")
