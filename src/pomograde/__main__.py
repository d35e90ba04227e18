"""Run the command line as ``python -m pomograde``."""

from pomograde.cli.main import main

if __name__ == "__main__":
    main()
