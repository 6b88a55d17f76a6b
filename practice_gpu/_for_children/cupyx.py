"""Importing this as `cupyx` replaces it with the practice device's module of that name."""

from practice_gpu import alias

alias.install()
