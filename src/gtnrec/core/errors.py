"""The one error that users are expected to meet."""


class InputError(ValueError):
    """A file, table or option cannot be used; the message names the cause. The command exits 2."""
