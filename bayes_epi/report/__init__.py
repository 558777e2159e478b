"""Renders a result. Nothing here decides anything."""
