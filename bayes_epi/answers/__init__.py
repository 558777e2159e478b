"""Quantities, predictions, and the checks of fit and prior."""
