"""Tasks that wait for something, and hold no worker while they do."""

from tidegate.sensors.aws import AwsSensor, S3KeySensor
from tidegate.sensors.base import BaseSensorOperator, PokeReturnValue
from tidegate.sensors.events import AssetEventSensor, EventBridgeSensor, SignalSensor
from tidegate.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
from tidegate.sensors.http import HttpSensor
from tidegate.sensors.polled import BashSensor, FileSensor, PythonSensor
from tidegate.sensors.temporal import (
    DateTimeSensor,
    DateTimeSensorAsync,
    DayOfWeekSensor,
    TimeDeltaSensor,
    TimeDeltaSensorAsync,
    TimeSensor,
    TimeSensorAsync,
    WaitSensor,
)

__all__ = [
    "AssetEventSensor",
    "AwsSensor",
    "BaseSensorOperator",
    "BashSensor",
    "DateTimeSensor",
    "DateTimeSensorAsync",
    "DayOfWeekSensor",
    "EventBridgeSensor",
    "ExternalTaskMarker",
    "ExternalTaskSensor",
    "FileSensor",
    "HttpSensor",
    "PokeReturnValue",
    "PythonSensor",
    "S3KeySensor",
    "SignalSensor",
    "TimeDeltaSensor",
    "TimeDeltaSensorAsync",
    "TimeSensor",
    "TimeSensorAsync",
    "WaitSensor",
]
