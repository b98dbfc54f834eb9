"""The stack's own metrics. CloudWatch reads them from the log, so they take no call or grant."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from tidegate.model.jobs import CloseRun, Deliver, Job


def counts_of(jobs: Iterable[Job]) -> Counter[str]:
    """Each run that ends and each valid event makes one job, which comes again if it fails."""
    counts: Counter[str] = Counter()
    for work in (job.work for job in jobs if not job.failures):
        if isinstance(work, CloseRun):
            counts["RunsSucceeded" if work.state == "success" else "RunsFailed"] += 1
        elif isinstance(work, Deliver) and not work.dag_id:
            counts["AssetEvents"] += 1
    return counts


def emit(counts: Mapping[str, int], environment: Mapping[str, str] = os.environ) -> None:
    """Never a zero: a metric is paid for in each hour in which it has a value."""
    if positive := {name: count for name, count in counts.items() if count}:
        metrics = EphemeralMetrics(namespace="Tidegate")
        metrics.add_dimension("stack", environment["TIDEGATE_STACK"])
        for name, count in positive.items():
            metrics.add_metric(name, MetricUnit.Count, count)
        metrics.flush_metrics()
