"""Files that are no plan of ours, and files made to be too much."""

import io
import json
import zipfile

import pytest

from tests.memory import megabytes_and_answers
from tests.venues.plans.test_read_tables import workbook
from venues.plans.plan import PlanError
from venues.plans.read import read_plan

MB_19 = 19 * 2**20


def archive(parts, like=None):
    if like:
        with zipfile.ZipFile(io.BytesIO(like)) as source:
            parts = {name: source.read(name) for name in source.namelist()} | parts
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('<svg xmlns="http://www.w3.org/2000/svg"><circle r="5"/></svg>', "an SVG drawing"),
        ('\ufeff<?xml version="1.0"?>\n<!-- Inkscape -->\n<svg\n width="1">', "an SVG drawing"),
        ("<!DOCTYPE html><table>", "HTML"),
        ('<?xml version="1.0"?><Workbook>', "an XML file"),
        ("  0\nSECTION\n  2\nHEADER\n", "DXF"),
        (b"%PDF-1.7\n%\xe2\xe3", "a PDF document"),
        (b"\x89PNG\r\n\x1a\n\0", "a picture"),
        (archive({"mimetype": "", "content.xml": ""}), "ODS"),
        (json.dumps({"categories": {"list": []}, "subChart": {"rows": []}}), "seats.io"),
        (json.dumps({"venueType": "WITH_ZONES", "zones": [{}], "subChart": {}}), "seats.io"),
        (json.dumps({"A-1": [{"label": "A-1", "objectType": "seat"}]}), "seats.io"),
        (json.dumps({"type": "FeatureCollection", "features": []}), "GeoJSON"),
        (json.dumps([[1, 1, 0], [1, 1, 1]]), "a grid"),
        ("A1,A2,,A3\nB1,B2,,B3\n", "a grid"),
        ("Row;1;2;3\nA;x;x;x\nB;x;;x\n", "a grid"),
        ("STAGE\nA\t5\t3\t1\t2\t4\nB\t5\t3\t1\t2\t4\n", "a grid"),
        (workbook([["Stage"], ["A", 1, 2, 3], ["B", 1, 2, 3]]), "a grid"),
        ("section,row,seats\nStalls,A,12\n", "counts or ranges"),
        ("Stalls,A,1,Front,10,20\nStalls,A,2,Front,40,20\n", "No header"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(content, named):
    with pytest.raises(PlanError, match=named):
        read_plan(content.encode() if isinstance(content, str) else content, "hall")


def read(content):
    return read_plan(content, "hall")


def test_files_made_to_be_too_much_are_refused_with_the_limit_in_little_memory(tmp_path):
    book = workbook([["row", "seat"], ["A", 1]])
    sheet = "xl/worksheets/sheet2.xml"
    files = {
        "500,000 objects": b'{"zones":[' + b"{}," * (MB_19 // 3) + b"{}]}",
        "1,350,000 values": b'{"zones":[' + b"1," * (MB_19 // 2) + b"1]}",
        "2,000 zones": b'{"zones":[' + b"{}," * 100_000 + b"{}]}",
        "100,000 characters": b"row,seat\n" + b"," * MB_19,
        "1,048,576 lines": b"row,seat\n" + b"\n" * MB_19,
        "2,400,000 cells": b"row,seat\n" + (b"ab," * 30_000 + b"\n") * 200,
        "cells or styles": archive({"xl/styles.xml": b"<xf/>" * 3_000_000}, book),
        "far more cells": archive({sheet: b"<row>" + b"<c/>" * 4_000_000 + b"</row>"}, book),
        "300,000 rows or texts": archive({"xl/sharedStrings.xml": b"<si/>" * 3_000_000}, book),
        "1,000 parts": archive(dict.fromkeys(map(str, range(2000)), b"")),
    }
    paths = [tmp_path / str(number) for number in range(len(files))]
    for path, content in zip(paths, files.values(), strict=True):
        path.write_bytes(content)
    results = megabytes_and_answers(f"{__name__}.read", *paths)
    for limit, (megabytes, answer) in zip(files, results, strict=True):
        assert limit in answer
        assert megabytes < 150, limit
