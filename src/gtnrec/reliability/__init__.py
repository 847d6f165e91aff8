"""How far to trust each interaction. docs/audit.md explains the method."""
