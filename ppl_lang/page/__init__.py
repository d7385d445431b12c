"""`report.html`: its templates, tables and words."""
