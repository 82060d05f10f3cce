"""Sends Parley's logs and measurements to CloudWatch, by way of standard output."""

from collections.abc import Mapping

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from parley.core.telemetry import logger


def log_as_json() -> None:
    Logger(service=logger.name, utc=True, location=None)  # It takes charge of the standard logger of that name.


def measure(measurements: Mapping[str, float]) -> None:
    """Writes at once: behind the Web Adapter there is no handler to flush after."""
    metrics = EphemeralMetrics(namespace="Parley")
    for name, value in measurements.items():
        metrics.add_metric(name, MetricUnit.Milliseconds if name.endswith("Ms") else MetricUnit.Count, float(value))
    metrics.flush_metrics()
