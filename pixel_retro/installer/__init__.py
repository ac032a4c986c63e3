"""What an install copies, and what it may replace."""
