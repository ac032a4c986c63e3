"""Friction with the pixel CLI: its calls, its action logs, and what it says of itself."""
