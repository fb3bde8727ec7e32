"""Errors that a user can mend. Each message is one line that names the cause and the fix."""

NO_BLUETOOTH = "there is no Bluetooth without bleak; install it, or use `edge-agent add` and `tick`"


class EdgeAgentError(Exception):
    """The base of every error that the agent raises on purpose."""


class ConfigError(EdgeAgentError):
    """A setting is missing or makes no sense."""


class InputError(EdgeAgentError):
    """A file or an argument was refused, and nothing was changed."""


class BundleError(EdgeAgentError):
    """A model bundle is damaged, or was made for another version."""


class StoreError(EdgeAgentError):
    """The database cannot be read or written."""


class RadioError(EdgeAgentError):
    """Bluetooth is not available, or the brush was not heard."""


class BondError(RadioError):
    """The brush will talk only to a device that it is bonded with."""


class BrushInUseError(RadioError):
    """We left, since a link would silence the brushing."""


class AlreadyRunningError(EdgeAgentError):
    """A daemon holds the home folder."""


class DeliveryError(EdgeAgentError):
    """A notifier could not pass a reminder on."""


class SyncError(EdgeAgentError):
    """Summaries could not be sent. They wait in the outbox."""

    def __init__(self, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


def one_line(error: Exception) -> str:
    """Another library's error, fit to quote in one of ours. It is never empty."""
    return " ".join(str(error).split()) or type(error).__name__
