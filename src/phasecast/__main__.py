"""The `phasecast` command, which `python -m phasecast` is too."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # the imports make about so many, and none of them is garbage


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from phasecast.cli import main

    try:
        main()
    finally:
        gc.freeze()  # or Python would search them all for cycles as it exits


if __name__ == "__main__":
    run()
