"""Draft a change, check it against the rules, and apply it."""
