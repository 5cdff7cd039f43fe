"""The refusal of a network whose dense layers tie it to one shape of frame."""

from phasecast.errors import InputError


def check_shape(name: str, **found_and_built: tuple[int, int]) -> None:
    """Raise `InputError` unless the frames have each size that the setting of that name asks for."""
    wrong = {setting: sizes for setting, sizes in found_and_built.items() if sizes[0] != sizes[1]}
    if wrong:
        found, built = (
            " and ".join(f"{setting}={sizes[which]}" for setting, sizes in wrong.items()) for which in (0, 1)
        )
        raise InputError(
            f"the frames have {found}, but this {name} was built for {built}; "
            "train one with the frames' sizes as its settings (--set)"
        )
