"""`python -m phasecast` is the `phasecast` command."""

from phasecast.cli import main

if __name__ == "__main__":
    main()
