"""Simulated families: data that follow a model, and data that depart from the Dollo model."""
