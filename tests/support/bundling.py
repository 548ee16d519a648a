"""Bundles for tests, and ways to alter one."""

import hashlib
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.files import read_content
from reportgen.render.bundle import bundle_file
from reportgen.render.json_csv import render_json


def render_bundle(report, html, pdf, json):
    return read_content(bundle_file(report, html, pdf, json))


def write_bundle(path, report):
    """Without the cost of a page and a PDF."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(render_bundle(report, b"<p>report</p>", None, render_json(report)))
    return path


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def forged(source, path, members=None, manifest=lambda manifest: None):
    """A copy with other members and the right checksums for them; None removes one."""
    content = members_of(source)
    stated = json.loads(content.pop("manifest.json"))
    content = {k: v for k, v in (content | (members or {})).items() if v is not None}
    stated["members"] = {
        name: {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in content.items()
    }
    manifest(stated)
    return write_zip(path, {"manifest.json": json.dumps(stated), **content})


def stored_table(path, name):
    return pq.read_table(pa.BufferReader(members_of(path)[f"data/{name}.parquet"]))


def parquet_of(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()
