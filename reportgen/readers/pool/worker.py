"""A process of the local pool. Tasks come on standard input, and answers go to standard output."""

import gc
import os
import threading
from queue import SimpleQueue
from typing import IO

_LENGTH_BYTES = 8


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    if not length or len(message := pipe.read(length)) < length:
        raise EOFError
    return message


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a plug-in or a converter reads or prints must not get between the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    pending = SimpleQueue[bytes]()

    def listen() -> None:
        try:
            while True:
                pending.put(receive(requests))
        finally:
            # However the main process ends, its workers end with it, even within a task.
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    gc.set_threshold(200_000)
    from reportgen.readers.pool.tasks import handle_request

    while True:
        reply = handle_request(pending.get())
        try:
            send(replies, reply)
        except OSError:
            os._exit(0)
