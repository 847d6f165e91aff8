"""What a fitted model holds, how that lies in its file, and what is taken out of it."""
