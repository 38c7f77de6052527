"""What a server tells Prometheus."""

from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from casemate_server.planner.meter import Meter
from casemate_server.planner.planner import Planner
from casemate_server.service.service import Service
from casemate_server.transport.connections import Connections
from casemate_server.transport.forwarding import Forwarder
from casemate_server.transport.threads import CallThreads

# The documented name, which users' queries have.
TRANSPORT_LABEL = "door"
_SECONDS = (1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_REPORTED = ("succeeded", "failed", "interrupted", "unreported")


class ConnectionMetrics(Collector):
    def __init__(self, connections: Connections) -> None:
        self._connections = connections

    def collect(self) -> Iterator[Metric]:
        now_open, shed = len(self._connections.open), self._connections.shed.count
        yield GaugeMetricFamily("casemate_http_connections", "Open HTTP connections.", now_open)
        yield CounterMetricFamily("casemate_shed_connections", "HTTP connections closed for overload.", shed)


class Metrics(Collector):
    """No label takes its value from a request, so no client can add series."""

    def __init__(self, service: Service, threads: CallThreads, forwarder: Forwarder | None = None) -> None:
        self._service, self._threads, self._forwarder = service, threads, forwarder
        self.registry = registry = CollectorRegistry()
        self._calls = Counter(
            "casemate_calls", "Calls answered.", [TRANSPORT_LABEL, "method", "code"], registry=registry
        )
        self._seconds = Histogram(
            "casemate_call_seconds",
            "Time to answer.",
            [TRANSPORT_LABEL, "method"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._errors = Counter(
            "casemate_errors",
            "Refused calls, and refused operations in batches.",
            ["method", "code"],
            registry=registry,
        )
        syncs = Histogram(
            "casemate_sync_seconds",
            "Time to make one write durable.",
            ["case_base"],
            registry=registry,
            buckets=_SECONDS,
        )
        Info("casemate_build", "The release.", registry=registry).info({"version": version("casemate")})
        ProcessCollector(registry=registry)
        registry.register(self)
        service.measure(lambda name: Meter(syncs.labels(name).observe))

    def answered(self, transport: str, method: str, code: str, seconds: float) -> None:
        self._calls.labels(transport, method, code).inc()
        self._seconds.labels(transport, method).observe(seconds)
        if code != "OK":
            self.refused(method, code)

    def refused(self, method: str, code: str) -> None:
        self._errors.labels(method, code).inc()

    def collect(self) -> Iterator[Metric]:
        threads, by = self._threads, ["case_base"]
        yield GaugeMetricFamily("casemate_calls_under_way", "Calls running or queued.", threads.under_way)
        yield CounterMetricFamily("casemate_shed_calls", "Calls refused for overload.", threads.shed.count)
        if self._forwarder is not None:
            forwarded = self._forwarder.forwarded_calls
            yield CounterMetricFamily("casemate_forwarded_calls", "Calls that an owner answered.", forwarded)
        decisions = CounterMetricFamily("casemate_decisions", "Decisions made.", labels=by)
        outcomes = CounterMetricFamily("casemate_outcomes", "Decisions closed.", labels=[*by, "outcome"])
        episodes = CounterMetricFamily("casemate_episodes", "Episodes ended.", labels=[*by, "end"])
        gauges = {
            name: GaugeMetricFamily(f"casemate_{name}", text, labels=by)
            for name, text in {
                "cases": "Cases in use.",
                "open_episodes": "Episodes that have not ended.",
                "open_decisions": "Decisions that have not been reported.",
                "full_goals": "Goals that store no new situations, being at their cap.",
                # Not summaries, whose sums may not be negative.
                "reward_sum": "R + r of decisions that ran.",
                "reward_count": "Decisions that ran.",
                "final_reward_sum": "Final rewards of ended episodes.",
                "final_reward_count": "Ended episodes.",
            }.items()
        }
        for planner in self._service.planners():
            name, sizes = planner.name, planner.peek(Planner.sizes)
            if planner.meter is None or sizes is None:
                continue
            totals = planner.meter.totals.copy()
            decisions.add_metric([name], totals["decisions"])
            for outcome in (*_REPORTED, "cancelled"):
                outcomes.add_metric([name, outcome], totals[outcome])
            for end in ("finished", "truncated"):
                episodes.add_metric([name, end], totals[end])
            values = sizes | {
                "reward_sum": totals["reward"],
                "reward_count": sum(totals[each] for each in _REPORTED),
                "final_reward_sum": totals["final reward"],
                "final_reward_count": totals["finished"] + totals["truncated"],
            }
            for key, gauge in gauges.items():
                gauge.add_metric([name], values[key])
        yield from (decisions, outcomes, episodes, *gauges.values())
