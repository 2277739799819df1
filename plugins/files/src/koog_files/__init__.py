"""Tools that read, search and edit files under one root."""
