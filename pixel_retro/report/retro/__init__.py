"""The retro as JSON, text and a page; the retro of one session; the public draft."""
