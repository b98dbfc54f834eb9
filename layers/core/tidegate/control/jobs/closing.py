"""Winding the stack down before it is deleted."""

from dataclasses import replace

from tidegate.control.jobs import kept_rules
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import CurrentRelease


def close(services: Services) -> None:
    """From now on a stopped execution stays stopped. Registering a release undoes this."""

    def decide(tx: Transaction) -> None:
        if current := tx.get(CurrentRelease.at()):
            tx.put(replace(current, closed=True))

    transact(services, decide)
    kept_rules.drop_all(services)
