"""What were the agents told? Instruction files, skills, hooks and tasks; their faults; checks of their rules."""
