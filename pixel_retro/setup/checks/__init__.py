"""Is a rule followed? `guard` says what a check means, `files` reads and keeps checks, `counting` counts them."""
