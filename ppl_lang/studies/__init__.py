"""From data and options to a posterior, whether new or that of a stored run."""
