"""Tidies any document's text: headings, dates, tick boxes and reference lists."""
