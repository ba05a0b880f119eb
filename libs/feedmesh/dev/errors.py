"""The exception type of the dev stack."""


class StackError(Exception):
    """The stack cannot start or be reached. The message is one line, shown to the user."""
