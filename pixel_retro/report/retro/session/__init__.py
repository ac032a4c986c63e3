"""The retro of one session."""
