"""Run crfrepair from a checkout: the same program as the installed `crfrepair`."""

from crfrepair.commands.main import main

if __name__ == "__main__":
    raise SystemExit(main())
