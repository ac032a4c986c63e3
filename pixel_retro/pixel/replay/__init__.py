"""Find out whether a recorded failure still happens."""
