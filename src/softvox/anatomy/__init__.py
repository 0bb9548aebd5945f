"""What the brain is made of: its labels, with their names, colors and tissues."""
