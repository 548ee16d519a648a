"""Detects formats from their first bytes, without importing their readers."""

import re

from reportgen.readers.source import Source

_CUBE_MEMBER = re.compile(rb"(?:\./)?(?:anchor\.xml|\d+\.(?:data|index)|remapping\.spec)\x00")
# Caliper's json-split names its columns only after its rows, which may be many.
_SPLIT = re.compile(rb'\A\{\s*"data"\s*:\s*\[\s*[\[\]]|"column_metadata"\s*:')
_TALP_KEY = re.compile(rb'"(?:dlbVersion|popMetrics|popRaw|mpiParallelEfficiency)"\s*:')
_MANIFEST = re.compile(rb'\{\s*"format"\s*:\s*"reportgen-bundle"')
_RECORDING = re.compile(rb'(?s)\s*\{.*?"format"\s*:\s*"reportgen-recording"')
_BUNDLE_MEMBER = re.compile(rb"data/(?:files|facts|tracks)\.parquet")
_ZIP_LISTING_BYTES = 1 << 14
_DARSHAN_BYTE_ORDERS = {(6567223).to_bytes(8, "little"): "<", (6567223).to_bytes(8, "big"): ">"}


def is_manifest(source: Source) -> bool:
    """Whether it is the manifest of a bundle that was unzipped."""
    return bool(_MANIFEST.match(source.head))


def is_bundle(source: Source) -> bool:
    if is_manifest(source):
        return True
    if not source.head.startswith(b"PK") and b"manifest.json{" not in source.head[30:50]:
        return False
    if _MANIFEST.search(source.head, 0, 200):
        return True
    # One that was damaged or zipped anew is known by the list of members at its end.
    with source.path.open("rb") as file:
        file.seek(max(0, source.path.stat().st_size - _ZIP_LISTING_BYTES))
        return bool(_BUNDLE_MEMBER.search(file.read()))


def is_recording(source: Source) -> bool:
    head = source.text_head
    return b'"reportgen-recording"' in head and bool(_RECORDING.match(head))


def is_otf2(source: Source) -> bool:
    return source.head[2:7] == b"OTF2\0"


def is_cubex(source: Source) -> bool:
    return source.head[257:262] == b"ustar" and bool(_CUBE_MEMBER.match(source.head))


def is_hpctoolkit(source: Source) -> bool:
    return source.head.startswith(b"HPCTOOLKITmeta")


def darshan_byte_order(head: bytes) -> str | None:
    """The prefix for `struct`. A magic number follows the version, in the writer's byte order."""
    return _DARSHAN_BYTE_ORDERS.get(head[8:16])


def is_darshan(source: Source) -> bool:
    return darshan_byte_order(source.head) is not None


def is_tau(source: Source) -> bool:
    return bool(re.match(rb"\s*\d+ templated_functions", source.text_head))


def is_mpip(source: Source) -> bool:
    return source.text_head.lstrip().startswith(b"@ mpiP")


def is_database(source: Source) -> bool:
    return source.head.startswith(b"SQLite format 3\0")


def is_json_object(source: Source) -> bool:
    return source.text_head.lstrip().startswith(b"{") and b'"traceEvents"' not in source.text_head


def is_talp(source: Source) -> bool:
    return is_json_object(source) and bool(_TALP_KEY.search(source.text_head))


def is_caliper(source: Source) -> bool:
    head = source.text_head.lstrip()
    return head.startswith(b"__rec=") or (is_json_object(source) and bool(_SPLIT.search(head)))
