"""What ipujit raises. Each exception prints the whole diagnostic, and pickles."""


class Error(Exception):
    """Any of ipujit's errors. `file` and `line` name the source that is to blame, if any is."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return str(self.args[0])


class SourceError(Error):
    """Assembly or a vertex class cannot be read, assembled or linked."""


class EntryError(Error, KeyError):
    """A name picks no entry point, or several."""


class InputError(Error, ValueError):
    """An array, a number or an option does not suit."""


class RunError(Error, RuntimeError):
    """A vertex stopped early or failed a check, the two engines differ, or a tile is in use."""
