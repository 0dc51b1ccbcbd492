"""A person's decisions on records, read the same way for `screen`, `dedupe` and the web app."""
