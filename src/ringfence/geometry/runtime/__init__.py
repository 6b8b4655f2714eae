"""Threads, memory and compiling ahead of time."""
