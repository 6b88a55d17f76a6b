"""The commands. Each is one module or package, and `course` holds what they share."""
