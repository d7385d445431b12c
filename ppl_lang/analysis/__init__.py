"""What the draws say: diagnostics, summaries and the summary tree."""
