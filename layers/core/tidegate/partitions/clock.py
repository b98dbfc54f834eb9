"""What a wall-clock time stands for in a zone whose clocks change."""

from datetime import UTC, datetime, tzinfo


def occurrences(wall: datetime, zone: tzinfo) -> list[datetime]:
    """None for a time that the clocks skip, and two for one that they repeat."""
    first, second = (wall.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() == second.utcoffset():
        return [first]
    return [first, second] if first.timestamp() < second.timestamp() else []


def one_occurrence(wall: datetime, zone: tzinfo) -> datetime:
    """As Airflow reads it: the second of a repeated time, and a skipped one moved forward."""
    if found := occurrences(wall, zone):
        return found[-1]
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC).astimezone(zone)
