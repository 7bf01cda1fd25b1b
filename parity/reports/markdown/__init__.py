"""The Markdown pages and their pictures."""
