"""`python -m koog_cli`."""

from koog_cli._main import main

if __name__ == "__main__":
    main()
