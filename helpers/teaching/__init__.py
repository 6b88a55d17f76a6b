"""What lessons are made of: checks and their rules, predictions, sliders, diagrams and data."""
