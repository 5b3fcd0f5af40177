"""What is done to values before a method sees them. No step ever sees the outcome."""
