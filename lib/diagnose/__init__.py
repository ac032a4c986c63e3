"""Diagnose one incident: logs → facts → checks → one verdict. docs/diagnose.md gives the rules."""
