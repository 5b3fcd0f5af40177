"""What runs, comparisons and blind tests find: its types, and how it is worked out."""
