"""Detectors, recovery and ranking: pure functions of events. `collect.analyse` runs them all."""
