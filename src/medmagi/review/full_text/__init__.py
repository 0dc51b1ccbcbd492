"""The second stage of screening: the papers of the included records, each read whole."""
