"""Where a result came from: the columns that it read, and whether it holds records."""

from bayes_epi.catalogue import EXAMPLES
from bayes_epi.result import Result

RECORDS_INCLUDED = (
    "This result holds records from the data. Share its report and saved files only as you would "
    "share the data."
)


def columns_used(result: Result) -> str:
    columns = result.description.columns
    return "; ".join(
        header if header == role else f"{role} = {header}" for role, header in columns.items()
    )


def records_warning(result: Result) -> str:
    """Empty unless there are records other than an example's. Format 1 has no `own_data`."""
    about = result.description
    if about.first_rows and (about.own_data or result.name not in EXAMPLES):
        return RECORDS_INCLUDED
    return ""
