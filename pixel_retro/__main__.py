"""`python -m pixel_retro`, for when the command is not on PATH."""

from pixel_retro import main

if __name__ == "__main__":
    raise SystemExit(main())
