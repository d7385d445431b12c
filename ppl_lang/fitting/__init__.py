"""The steps of a fit: from a job, through its chains, to its results."""
