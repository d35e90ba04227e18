"""Tables, overlays and the HTML report."""
