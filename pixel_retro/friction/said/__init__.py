"""What the person keeps having to say: repeated requests, checks and reviews brought back, and themes."""
