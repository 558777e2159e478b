"""What samples a reference, for how long, and where it is kept."""
