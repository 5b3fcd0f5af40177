"""From options and data to a procedure, and the fits that it makes."""
