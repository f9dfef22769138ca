"""What to settle before a test starts."""
