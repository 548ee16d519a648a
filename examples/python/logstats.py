"""Summarises a web server's access log, with one flaw: very many tiny calls.

`split_fields` asks two helper functions about every character, where one regular expression per
line would do.
"""

import json
import random
import statistics
import sys
import threading
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

TIME_FORMAT = "%d/%b/%Y:%H:%M:%S"
ROUTES = ["/", "/search", "/cart", "/api/items/{}", "/api/items/{}/reviews", "/static/app.js"]


@dataclass
class Request:
    client: str
    time: datetime
    route: str
    status: int
    latency_ms: float


def make_log(line_count: int) -> list[str]:
    rng = random.Random(7)
    start = datetime(2024, 3, 1)
    return [make_line(rng, start + timedelta(seconds=second)) for second in range(line_count)]


def make_line(rng: random.Random, time: datetime) -> str:
    client = f"192.0.2.{rng.randrange(1, 255)}"
    path = rng.choice(ROUTES).format(rng.randrange(5000))
    status = rng.choices([200, 304, 404, 500], weights=[85, 10, 4, 1])[0]
    latency_ms = rng.lognormvariate(3, 0.8)
    return f'{client} {time.strftime(TIME_FORMAT)} "GET {path} HTTP/1.1" {status} {latency_ms:.1f}'


def is_quote(character: str) -> bool:
    return character == '"'


def is_separator(character: str) -> bool:
    return character == " "


def split_fields(line: str) -> list[str]:
    fields = [""]
    quoted = False
    for character in line:
        if is_quote(character):
            quoted = not quoted
        elif is_separator(character) and not quoted:
            fields.append("")
        else:
            fields[-1] += character
    return fields


def route_of(path: str) -> str:
    return "/".join("{id}" if part.isdigit() else part for part in path.split("/"))


def parse_line(line: str) -> Request:
    client, stamp, request, status, latency_ms = split_fields(line)
    time = datetime.strptime(stamp, TIME_FORMAT)
    return Request(client, time, route_of(request.split()[1]), int(status), float(latency_ms))


def p95_latency_by_route(requests: list[Request]) -> dict[str, float]:
    latencies = defaultdict(list)
    for request in requests:
        latencies[request.route].append(request.latency_ms)
    return {route: statistics.quantiles(values, n=20)[-1] for route, values in latencies.items()}


def summarise(requests: list[Request]) -> dict[str, object]:
    return {
        "p95_latency_ms": p95_latency_by_route(requests),
        "busiest_clients": Counter(request.client for request in requests).most_common(3),
        "errors_by_hour": Counter(
            request.time.hour for request in requests if request.status >= 500
        ),
    }


def archive(lines: list[str]) -> None:
    packed = zlib.compress("\n".join(lines).encode(), level=9)
    print(f"The log compresses to {len(packed)} bytes.", file=sys.stderr)


def main() -> None:
    lines = make_log(60_000)
    archiver = threading.Thread(target=archive, args=(lines,), name="archiver")
    archiver.start()
    requests = [parse_line(line) for line in lines]
    print(json.dumps(summarise(requests), indent=2))
    archiver.join()


if __name__ == "__main__":
    main()
