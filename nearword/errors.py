"""What nearword raises. Each message names the cause, the place and the remedy."""


class NearwordError(Exception):
    """A failure that the user can act on; the CLI prints it without a traceback."""


class UsageError(NearwordError, ValueError):
    """An option, query, filter or ranker that makes no sense. The CLI exits with status 2."""


class InputError(NearwordError):
    """A file or a document that cannot be read as what it should be."""


class UnknownDocumentError(NearwordError, LookupError):
    """No document has this id."""


class StoreError(NearwordError):
    """An index that is missing, damaged, locked or from a newer version."""
