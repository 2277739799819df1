"""DeepSeek's models."""
