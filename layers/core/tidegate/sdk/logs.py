"""`self.log`, which operators, hooks and triggers all have."""

import logging


class Logs:
    _logger_name: str | None = "airflow.task"
    # Some providers set this, to use a logger of their own.
    _log: logging.Logger | None = None

    @property
    def log(self) -> logging.Logger:
        return self._log or logging.getLogger(self._logger_name or type(self)._logger_name)

    @classmethod
    def logger(cls) -> logging.Logger:
        return logging.getLogger(cls._logger_name)


class LoggingMixin(Logs):
    """No base of ours derives from it, so a class may name it before or after any of them."""

    def __init__(self, context: object = None) -> None:
        super().__init__()
