"""The JSON API. The docstrings of routes and models here are its documentation."""
