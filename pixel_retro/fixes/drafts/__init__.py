"""The change that a finding supports, for the hosts and the repository concerned. proposal/draft.py wraps it."""
