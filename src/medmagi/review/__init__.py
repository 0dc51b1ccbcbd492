"""Systematic reviews: duplicates, screening, a person's decisions and the PRISMA diagram."""
