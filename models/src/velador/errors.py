"""The one error that Velador raises on purpose."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it, the cause and the fix."""
