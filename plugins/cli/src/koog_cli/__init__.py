"""The koog command."""
