"""A formula and a table, as a design matrix."""
