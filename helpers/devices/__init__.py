"""This machine: its hardware and libraries, and the copies to and from its GPU."""
