"""Checks of a model against its data, of its calibrations, and of one run against another."""
