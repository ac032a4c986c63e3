"""Try a guard on samples and on past calls."""
