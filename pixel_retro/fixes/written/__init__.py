"""Whether the fix for a finding is already written in the instructions."""
