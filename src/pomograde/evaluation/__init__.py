"""Agreement of results with reference labels."""
