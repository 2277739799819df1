"""Facts that an agent remembers between conversations."""
