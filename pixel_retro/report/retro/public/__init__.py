"""Findings as drafts for a public tracker."""
