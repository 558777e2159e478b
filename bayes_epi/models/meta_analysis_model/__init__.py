"""Random-effects meta-analysis, of 2×2 tables or of published estimates."""
