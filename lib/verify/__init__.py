"""Checks behind verify.py: replay a finding, hold a proposal to the rules, try a guard."""
