"""Why is this run stuck? The checks of one session's log."""
