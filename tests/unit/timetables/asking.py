"""Puts questions to a schedule as the control plane does: through JSON, there and back."""

from datetime import UTC, datetime

from tidegate.model import codec
from tidegate.model.ticks import Between, Due, Watermark
from tidegate.scheduling.ticks import answer
from tidegate.timetables.resolve import resolve_schedule, restore


def at(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def moments(*texts):
    return [at(text) for text in texts]


def times(ticks):
    return [tick.run_after for tick in ticks]


def through_json(value):
    return codec.decode(type(value), codec.encode(value))


class Schedule:
    def __init__(self, schedule, *, start=None, end=None, **settings):
        self.resolved = resolve_schedule(
            schedule, start_date=start and at(start), end_date=end and at(end), **settings
        )
        self.time = through_json(self.resolved.time)
        is_custom = self.time.timetable == "custom"
        self.timetable = self.resolved.timetable if is_custom else restore(self.time)

    def ask(self, question):
        return through_json(answer(self.timetable, self.time, through_json(question)))

    def due(self, since, now=None, *, last=None, limit=100, **state):
        watermark = Watermark(active_since=at(since), last=last)
        return self.ask(Due(watermark=watermark, now=at(now or since), limit=limit, **state))

    def slots(self, start, end, *, now="2100-01-01", limit=100, **paging):
        question = Between(start=at(start), end=at(end), now=at(now), limit=limit, **paging)
        return list(self.ask(question).ticks)
