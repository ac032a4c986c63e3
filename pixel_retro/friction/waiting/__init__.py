"""The retro's `time` section: waits for approval, the allow rules that would spare them, and slow commands."""
