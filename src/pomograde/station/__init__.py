"""The intake station: a web page and a JSON API over the grader and the store."""
