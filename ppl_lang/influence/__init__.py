"""What a posterior mean depends on: its derivatives, and its value after a finite change."""
