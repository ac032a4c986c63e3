"""All that a writer needs to know about one problem: what is written on it, whether it is over, and how it went."""
