"""`python -m nearword`."""

from nearword.cli import main

if __name__ == "__main__":
    main()
