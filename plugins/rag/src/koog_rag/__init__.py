"""Search over your own documents."""
