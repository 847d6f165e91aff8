"""Reading logs and tables, and writing tables, pages and the model file."""
