"""`audit`: how far to trust each interaction, and its report. docs/audit-method.md has the method."""
