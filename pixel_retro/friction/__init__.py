"""What keeps going wrong? Detectors, recovery, ranking and advice. `collect.analyse` runs them all."""
