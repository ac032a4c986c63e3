"""Did it help? The ledger, experiments, notes and the deep retro."""
