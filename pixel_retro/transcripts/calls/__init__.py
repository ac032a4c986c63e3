"""How a call ended: what its command was for, whether it failed, and the line that says why."""
