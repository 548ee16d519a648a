"""`reportgen record`: runs an installed profiler, and keeps what a report needs in one folder."""
