"""What did my agents do? Every host's files, read into one kind of event."""
