"""What the control functions share for the life of their Lambda environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers

from tidegate.aws.services import aws_services
from tidegate.control.services import Services, log

logger = Logger()
copy_config_to_registered_loggers(logger, include={log.name})


@cache
def services() -> Services:
    return aws_services(os.environ)


@contextmanager
def about(**names: object) -> Iterator[None]:
    """Every log line inside carries these names, and so does an error that ends the block."""
    known = {name: value for name, value in names.items() if value is not None}
    with logger.append_context_keys(**known):
        try:
            yield
        except Exception:
            logger.exception("failed")
            raise
