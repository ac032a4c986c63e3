"""Findings as text, JSON and HTML, in English and French."""
