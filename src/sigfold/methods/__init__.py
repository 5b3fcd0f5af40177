"""Ways to choose a panel and fit a model to it: arrays in, arrays out."""
