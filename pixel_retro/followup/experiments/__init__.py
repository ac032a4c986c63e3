"""Did a fix help? Counts before and after it, and what they support. docs/experiments.md gives the method."""
