"""pomograde beside other tools, on the same real photos. See `__main__`."""
