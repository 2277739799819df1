"""A local web page that shows sessions and runs."""
