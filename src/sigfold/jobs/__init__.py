"""A job: how it is stored, what is left to do, and how one task is done."""
