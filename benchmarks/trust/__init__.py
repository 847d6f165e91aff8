"""What happens under noise, fraud and mishaps."""
