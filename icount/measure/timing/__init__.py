"""Times cases in rounds of fresh processes, until a rule says enough."""
