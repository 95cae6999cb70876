"""From the runs in a history to trends: order, renames, breaks, change points and drift."""
