"""From views to the measurements of a whole apple."""
