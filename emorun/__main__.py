"""Entry point of `python -m emorun`."""

from emorun.cli.main import main

if __name__ == "__main__":
    main()
