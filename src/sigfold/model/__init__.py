"""The locked model: its constants, its calls for new samples, and their seal."""
