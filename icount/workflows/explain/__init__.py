"""Where the cost went: rows that add up, or their difference."""
