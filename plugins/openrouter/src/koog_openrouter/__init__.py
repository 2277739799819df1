"""Models served by OpenRouter."""
