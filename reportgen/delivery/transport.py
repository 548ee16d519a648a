"""Sending, with further attempts only for those who certainly have no copy yet."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from reportgen.delivery.headers import Envelope
from reportgen.delivery.server import Server
from reportgen.delivery.session import Outcome, Session
from reportgen.units import counted

_LONGEST_WAIT_S = 300


@dataclass(frozen=True)
class Patience:
    timeout_s: float = 60
    retries: int = 2
    # Before the first retry. It doubles with each.
    wait_s: float = 2


@dataclass(frozen=True)
class Receipt:
    server: Server
    outcomes: Mapping[str, Outcome]
    attempts: int

    @property
    def accepted(self) -> list[str]:
        return [address for address, one in self.outcomes.items() if one.fate == "accepted"]

    def problems(self) -> Iterator[str]:
        """A line for each cause, which names the recipients."""
        groups: dict[Outcome, list[str]] = {}
        for address, outcome in self.outcomes.items():
            groups.setdefault(outcome, []).append(address)
        for outcome, addresses in groups.items():
            to = f"to {', '.join(addresses)}: {outcome.reason}"
            if outcome.fate == "unknown":
                yield (
                    f"{self.server}: sent but not confirmed {to}; "
                    "it may have arrived, so it was not sent again"
                )
            elif outcome.fate == "deferred":
                yield f"{self.server}: not sent {to} ({counted(self.attempts, 'attempt')})"
            elif outcome.fate == "refused":
                yield f"{self.server}: not sent {to}"


def send(
    message: bytes,
    envelope: Envelope,
    server: Server,
    patience: Patience,
    warn: Callable[[str], None] = lambda _: None,
) -> Receipt:
    outcomes: dict[str, Outcome] = {}
    pending, wait_s, attempts = envelope.recipients, patience.wait_s, 0
    while True:
        attempts += 1
        outcomes |= Session(server, patience.timeout_s).send(
            envelope.sender.address, pending, message
        )
        pending = [address for address in pending if outcomes[address].fate == "deferred"]
        if not pending or attempts > patience.retries:
            return Receipt(server, outcomes, attempts)
        warn(f"{server}: {outcomes[pending[0]].reason}; trying again in {wait_s:g} s")
        time.sleep(wait_s)
        wait_s = max(wait_s, min(2 * wait_s, _LONGEST_WAIT_S))
