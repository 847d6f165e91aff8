"""`audit`: how far to trust each interaction, and the report of that. docs/audit.md has the method."""
