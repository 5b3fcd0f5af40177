"""A first look at a cohort: descriptive analyses, none of which validates a panel."""
