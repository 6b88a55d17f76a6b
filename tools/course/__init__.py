"""What the commands share: reading lessons and notebooks, and the plans."""
