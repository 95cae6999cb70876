"""What runs under Callgrind."""
