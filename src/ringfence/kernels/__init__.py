"""Compiled code: flat arrays and numbers in and out, with no checking, I/O or threads."""
