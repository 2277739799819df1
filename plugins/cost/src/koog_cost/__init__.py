"""What a run costs, and a cap on spending."""
