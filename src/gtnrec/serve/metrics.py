"""What the server has answered, for Prometheus. No label holds an id."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gtnrec.serve.watch import Source

# The client library keeps each process's counts in this folder, if it is set when the library is imported.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
BUCKETS = 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0


class Metrics:
    def __init__(self, source: Source, has_workers: bool) -> None:
        self._source, self._registry = source, CollectorRegistry()
        self._registry.register(self)
        own = None if has_workers else self._registry
        if has_workers:
            MultiProcessCollector(self._registry)
        self.requests = Counter("gtnrec_requests", "Requests answered.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "gtnrec_request_seconds", "The time to answer.", ["route"], buckets=BUCKETS, registry=own
        )
        self.fallbacks = Counter(
            "gtnrec_fallbacks", "Answers for users of whom nothing was known.", registry=own
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        served = self._source.served
        users, items = served.model.log.shape
        yield GaugeMetricFamily(
            "gtnrec_version", "One more each time new files are taken up.", served.version
        )
        yield GaugeMetricFamily("gtnrec_stale", "1 if the newest files were refused.", self._source.stale)
        yield GaugeMetricFamily("gtnrec_users", "The model's users.", users)
        yield GaugeMetricFamily("gtnrec_items", "The model's items.", items)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class Measured:
    """Middleware that counts and times each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        def count(status: int) -> None:
            route = getattr(scope.get("route"), "path_format", "other")
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(time.perf_counter() - start)

        async def counting_send(message: Message) -> None:
            if message["type"] == "http.response.start":  # before the caller can ask for the counts
                count(message["status"])
            await send(message)

        try:
            await self.app(scope, receive, counting_send)
        except Exception:
            count(500)
            raise
