"""Finding the brain, with or without a skull around it."""
