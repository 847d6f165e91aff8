"""Trainable models. Each maps its parameters to one table of (users + items) × d embeddings."""
