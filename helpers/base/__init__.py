"""What every other part builds on: switches, units, cards, pictures and files."""
