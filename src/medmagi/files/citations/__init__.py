"""Reads and writes search exports, such as RIS, nbib and BibTeX."""
