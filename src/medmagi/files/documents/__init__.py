"""Reads a library's documents. Each reader is the module named after the file's ending."""
