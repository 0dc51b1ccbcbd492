"""Data extraction: models read each paper, code verifies the numbers, and a person confirms."""
