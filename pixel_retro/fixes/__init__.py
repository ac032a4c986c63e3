"""Is this fix right? Instructions in force, proposals, guards and replays."""
