"""Schedules that involve assets. They only hold the asset expression; the loader reads it."""

from datetime import timedelta

from pendulum import DateTime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tidegate.timetables.simple import AperiodicTimetable

_LONGEST_QUIET = timedelta(seconds=limits.DURATION_SECONDS)


class AssetTriggeredTimetable(AperiodicTimetable):
    """A run for each event, or with `batch_asset_events` one for all that are waiting.

    With `quiet_period`, the one run starts when no event has come for that long.
    """

    def __init__(
        self,
        assets: object,
        batch_asset_events: bool | None = None,
        *,
        quiet_period: timedelta | None = None,
    ) -> None:
        if assets is None or isinstance(assets, str | Timetable):
            raise Invalid(
                f"assets takes an asset, a list or an expression of them, not {assets!r}."
            )
        if quiet_period is not None:
            _check_quiet_period(quiet_period, batch_asset_events)
        self.asset_condition = assets
        self.batch_asset_events = True if quiet_period else batch_asset_events
        self.quiet_period = quiet_period and min(quiet_period, _LONGEST_QUIET)

    @property
    def summary(self) -> str:
        return "Asset"


def _check_quiet_period(given: object, batch_asset_events: bool | None) -> None:
    if not isinstance(given, timedelta) or given <= timedelta():
        raise Invalid(f"quiet_period takes a timedelta above zero, not {given!r}.")
    if batch_asset_events is False:
        raise Invalid(
            "quiet_period gathers events into one run, so batch_asset_events cannot be False."
        )


class AssetsWithTime(AssetTriggeredTimetable):
    def __init__(
        self, *, timetable: Timetable, assets: object, batch_asset_events: bool | None = None
    ) -> None:
        super().__init__(assets, batch_asset_events)
        if isinstance(timetable, AssetTriggeredTimetable):
            raise Invalid("Asset timetables cannot be nested. Join the assets with & or |.")
        if not isinstance(timetable, Timetable):
            raise Invalid(
                f"timetable takes a timetable such as CronTriggerTimetable(...), not {timetable!r}."
            )
        self.timetable = timetable
        self.periodic = timetable.periodic
        self.active_runs_limit = timetable.active_runs_limit

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return self.timetable.infer_manual_data_interval(run_after=run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        return self.timetable.next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )


class AssetOrTimeSchedule(AssetsWithTime):
    """Runs from the timetable and runs from the assets, independent of each other."""

    @property
    def summary(self) -> str:
        return f"Asset or {self.timetable.summary}"


class AssetAndTimeSchedule(AssetsWithTime):
    """Each tick of the timetable is held until the assets' condition is true."""

    @property
    def summary(self) -> str:
        return f"Asset and {self.timetable.summary}"


class DatasetOrTimeSchedule(AssetOrTimeSchedule):
    """Airflow 2's name for `AssetOrTimeSchedule`."""

    def __init__(self, *, timetable: Timetable, datasets: object) -> None:
        super().__init__(timetable=timetable, assets=datasets)
