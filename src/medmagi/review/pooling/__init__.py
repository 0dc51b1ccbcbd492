"""Meta-analysis of a table of studies, with no model."""
