"""Pure functions on text: sentences, headings, terms, citations and quantities."""
