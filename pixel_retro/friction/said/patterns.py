"""Moved to lib.patterns."""

from lib.patterns import compiled, fault_in, refuse_runaways, topic

__all__ = ["compiled", "fault_in", "refuse_runaways", "topic"]
