"""Opening the outputs with tools that had no part in writing them."""

import base64
import csv
import json
import re
import subprocess
import zlib


def strict_json(path):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(path.read_bytes(), parse_constant=refuse)


def csv_records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def packed_data(html):
    """The compressed data of a page by name, without plotly.js."""
    found = re.findall(r'<script[^>]* id="packed-(?!plotly")([^"]+)">([^<]*)<', html)
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in found}


def pdf_pages(path):
    """The text of each page, with single spaces."""
    text = subprocess.check_output(["pdftotext", "-layout", path, "-"], encoding="utf-8")
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]
