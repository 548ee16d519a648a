"""What a run did when: its events, counters, frames, queues and phases."""
