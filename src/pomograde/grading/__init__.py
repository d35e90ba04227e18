"""From measurements to verdicts on fruit and lots."""
