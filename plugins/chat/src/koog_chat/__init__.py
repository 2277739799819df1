"""Tools and a strategy for talking with a person."""
