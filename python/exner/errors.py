"""One exception for each kind of failure. A message names the place, the cause and the cure."""


class Error(Exception):
    """Any failure of exner. The call that raised it has changed no tagger."""


class SettingError(Error, ValueError):
    """A setting or an argument is wrong, or does not suit the model."""


class InputError(Error, ValueError):
    """A text, an example, a corpus, a rule or a gazetteer is not as it must be."""


class FileError(Error, OSError):
    """A file or a folder cannot be found, read or written."""


class ModelError(Error):
    """A model, a checkpoint or a saved tagger is damaged, or of an unknown kind."""


class NetworkError(Error, ConnectionError):
    """A download failed."""


class DeviceError(Error):
    """The GPU or the processor cannot do it."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""


class NotFoundError(Error, LookupError):
    """The tagger has no such example or type."""


class NumericError(Error, ArithmeticError):
    """Training diverged, or a solve lost its precision."""


class CancelledError(Error):
    """The progress function returned False."""


class ClosedError(Error, ValueError):
    """The model or the tagger has been closed."""


class ExnerWarning(UserWarning):
    """Something was not read as it was written, or is likely to give poor results."""
