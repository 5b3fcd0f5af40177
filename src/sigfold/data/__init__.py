"""A dataset as a study reads it: the sheet's columns, the samples kept, and their outcome."""
