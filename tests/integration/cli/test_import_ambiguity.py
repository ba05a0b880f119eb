"""An ambiguous file is rejected with the option that resolves it, before any row is produced."""

import gzip
import io
import json
import os
from datetime import UTC, datetime

import pytest

from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.file_options import FileOptions
from feedmesh.importer.kinds import ImportOptions, build_kinds
from feedmesh.importer.lines import LineReader
from feedmesh.importer.rows import read_rows

HEADER = "author\ttime\tvisibility\ttext\n"
# More rows than the importer inspects for the header.
PADDING = "1\t2020-01-01\tpublic\tFog\n" * 300
UNBALANCED_QUOTES = (
    '1\t2020-01-01\tpublic\t"New monitor\n2\t2020-01-02\tdirect\tSecret\n3\t2020-01-03\tpublic\tIt is 27"\n'
)
FOLLOWS = [{"user_id": 4, "target_id": 5}, {"user_id": 6, "target_id": 7}]


def open_rows(kind, content, notes=None, external_ids=False, **file_options):
    if not isinstance(content, io.IOBase):
        content = io.BufferedReader(io.BytesIO(content if isinstance(content, bytes) else content.encode()))
    columns = build_kinds(ImportOptions(external_ids=external_ids))[kind].columns
    return read_rows(
        LineReader(content, "utf-8-sig"), columns, ([] if notes is None else notes).append, FileOptions(**file_options)
    )


def parse_rows(kind, content, **options):
    rows = [row for _, row in open_rows(kind, content, **options)]
    assert not [row for row in rows if isinstance(row, RejectedRow)]
    return rows


def parse_texts(content, **options):
    return [row["post.text"] for row in parse_rows("posts", content, **options)]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("prefix", [HEADER, "author\ttime\tvisibility\ttext\n" + PADDING], ids=["early", "late"])
def test_unbalanced_quotes_never_merge_rows(prefix, delimiter):
    content = (prefix + UNBALANCED_QUOTES).replace("\t", delimiter)

    with pytest.raises(FileError, match="--quoting none"):
        open_rows("posts", gzip.compress(content.encode()))
    assert parse_texts(content, quoting="none")[-3:] == ['"New monitor', "Secret", 'It is 27"']


def test_piped_input_is_fully_validated_before_the_first_row():
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "w") as writer:
        writer.write(HEADER + PADDING + UNBALANCED_QUOTES)

    with open(read_descriptor, "rb") as reader, pytest.raises(FileError, match="line 302"):
        open_rows("posts", reader)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"Fog"', '"Rain" again'], ['"Fog"', '"Rain" again']),
        (['"Fog"', '"A ""storm"""'], ["Fog", 'A "storm"']),
        (['"Two\nlines"', '"A\ttab"'], ["Two\nlines", "A\ttab"]),
        ([r"C:\Users\new", "NULL"], [r"C:\Users\new", "NULL"]),
    ],
)
def test_tsv_quoting_is_detected_from_the_whole_file(cells, expected):
    assert parse_texts(HEADER + "".join(f"1\t2020-01-01\tpublic\t{cell}\n" for cell in cells)) == expected


def test_tsv_cell_with_ambiguous_quoting_is_rejected():
    content = HEADER + '1\t2020-01-01\tpublic\t"Fog"\n'

    with pytest.raises(FileError, match="--quoting csv"):
        open_rows("posts", content)
    assert parse_texts(content, quoting="csv") == ["Fog"]


@pytest.mark.parametrize(
    ("delimiter", "cell", "expected"),
    [
        ("\t", r"\N", ""),
        ("\t", r"Two\nlines \\n", "Two\nlines \\n"),
        ("\t", "Two\r\\\nlines\\\ttab", "Two\r\nlines\ttab"),
        (",", r"\N", ""),
        (",", r'"A \"storm\", today"', 'A "storm", today'),
    ],
)
def test_database_dump_requires_backslash_quoting_option(delimiter, cell, expected):
    content = (HEADER + PADDING + "1\t2020-01-01\tpublic\t").replace("\t", delimiter) + cell + "\n"

    with pytest.raises(FileError, match="--quoting backslash"):
        open_rows("posts", content)
    assert parse_texts(content, quoting="backslash")[300:] == [expected]


def test_null_in_optional_text_column_requires_null_option():
    content = "id,bio\n1,NULL\n"

    with pytest.raises(FileError, match="--null 'NULL'"):
        open_rows("profiles", content)
    assert parse_rows("profiles", content, null_marker="NULL")[0]["profile.bio"] == ""
    assert parse_rows("profiles", content, null_marker="")[0]["profile.bio"] == "NULL"


@pytest.mark.parametrize(
    ("content", "headings"),
    [
        (",id_1,id_2\n0,4,5\n1,6,7\n", ("id_1", "id_2")),
        (",0,1\n0,4,5\n1,6,7\n", ("0", "1")),
        ('"","b","a"\n"1",5,4\n"2",7,6\n', ("a", "b")),
        ("b,a,\n5,4,1\n7,6,1\n", ("a", "b")),
        ("Export\n\nb\ta\n5\t4\n7\t6\n", ("a", "b")),
        ("# id_2 id_1\n5 4\n7 6\n", ("id_1", "id_2")),
        ("id_2 id_1\n5 4\n7 6\n", ("id_1", "id_2")),
        ("0,4,5\n1,6,7\n", ("column2", "column3")),
        ("% followed fan\n5 4\n7 6\n", ("fan", "followed")),
        ("# leader fan\n5 4\n7 6\n", ("fan", "leader")),
        ("# leader fan\n5 4\n7 6\n", ("column2", "column1")),
        ("# followed by,fan id\n5,4\n7,6\n", ("fan id", "followed by")),
        ("#leader,fan\n#exported today\n5,4\n7,6\n", ("fan", "leader")),
        ("#followed by,fan id\n#exported today\n5,4\n7,6\n", ("fan id", "followed by")),
        ("followed account  fan account\n5 4\n7 6\n", ("fan account", "followed account")),
        ("# followed account  fan account\n5 4\n7 6\n", ("fan account", "followed account")),
    ],
)
def test_unknown_header_is_rejected_unless_columns_are_mapped(content, headings):
    with pytest.raises(FileError, match="--column"):
        open_rows("follows", content)
    mappings = list(zip(headings, ("follower_id", "followee_id"), strict=True))
    assert parse_rows("follows", content, mappings=mappings) == FOLLOWS


def test_options_supply_constants_nested_values_and_headerless_layouts():
    assert parse_rows("follows", "fan\n4\n", mappings=[("fan", "follower_id")], constants=[("followee_id", "5")]) == [
        FOLLOWS[0]
    ]
    assert parse_rows("follows", '{"user": {"id": 4}, "to": 5}', mappings=[("user.id", "follower_id")]) == FOLLOWS[:1]
    assert parse_rows("follows", "a;b\n", external_ids=True, no_header=True) == [{"user_id": "a", "target_id": "b"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mappings": [("missing", "created_at")]}, "--column names 'missing'"),
        ({"mappings": [("source", "fan")]}, "unknown field 'fan'"),
        ({"constants": [("created_at", "soon")]}, "--set created_at"),
        ({"constants": [("followee_id", "1")]}, "--column followee_id="),
    ],
)
def test_invalid_mapping_or_constant_is_rejected(options, message):
    with pytest.raises(FileError, match=message):
        open_rows("follows", "source,followee_id\n4,5\n", **options)


def test_every_ignored_field_is_reported():
    names, table_notes, json_notes = [f"extra_{letter}" for letter in "abcdefghijkl"], [], []
    records = [{"from": 4, "to": 5}] * 300 + [{"from": 4, "to": 5} | dict.fromkeys(names)]

    parse_rows("follows", f"from,to,{','.join(names)}\n4,5{',' * 12}\n", notes=table_notes)
    parse_rows("follows", "\n".join(map(json.dumps, records)), notes=json_notes)

    assert table_notes == json_notes == [f"Not imported: {', '.join(map(repr, names))}"]


def test_exact_heading_takes_precedence():
    assert parse_rows("follows", "follower.id,follower_id,followee_id\n9,4,5\n") == FOLLOWS[:1]


def test_repeated_header_is_not_parsed_as_external_ids():
    assert len(parse_rows("follows", "from,to\na,b\nfrom,to\nc,d\n", external_ids=True)) == 2


@pytest.mark.parametrize(
    "time",
    [
        "Mon Jan 15 10:00:00 +0000 2024",
        "Mon, 15 Jan 2024 11:00:00 +0100",
        "15 Jan 2024 05:00 EST",
        "Mon, 15 Jan 2024 10:00:00 GMT",
        "Mon Jan 15 10:00:00 2024",
        "Mon Jan 15 2024 18:00:00 GMT+0800 (China Standard Time)",
        "January 15, 2024 10:00 AM",
    ],
)
def test_timestamp_with_month_name_is_parsed(time):
    (row,) = parse_rows("posts", f"{HEADER}1\t{time}\tpublic\tFog\n")

    assert row["created_us"] == datetime(2024, 1, 15, 10, tzinfo=UTC).timestamp() * 10**6


@pytest.mark.parametrize(
    "time",
    [
        "Mon Jan 15 10:00:00 CST 2024",
        "15 Jan 2024 10:00 IST",
        "15 Jan 24",
        "31 Feb 2024",
        "Jan 15 2024 10:00 (PST)",
        "15-Jan-2024 10:00 AST",
    ],
)
def test_ambiguous_timestamp_with_month_name_is_rejected(time):
    ((_, rejected_row),) = open_rows("posts", f"{HEADER}1\t{time}\tpublic\tFog\n")

    assert rejected_row.cause.startswith("created_at")


@pytest.mark.parametrize("record_count", [1, 20_000])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("prefix", "message"), [("", "JSON array"), ("window.YTD.tweets.part0 = ", "script")])
def test_unsupported_format_error_identifies_the_format(prefix, message, indent, record_count):
    with pytest.raises(FileError, match=f"the file is a {message}"):
        open_rows("follows", prefix + json.dumps([{"from": 4, "to": 5}] * record_count, indent=indent))


@pytest.mark.parametrize(("literal", "expected"), [('"12.0"', "12.0"), ('" 12"', " 12"), ("12.0", "12")])
def test_json_ids_and_references_are_parsed_identically(literal, expected):
    fields = ", ".join(f'"{key}": {literal}' for key in ("id", "author", "reply_to", "quote_of", "reply_to_author_id"))
    content = f'{{{fields}, "time": "2020-01-01", "text": "Fog", "visibility": "public"}}'

    (row,) = parse_rows("posts", content, external_ids=True)

    keys = ("post.external_id", "user_id", "post_reference", "quote_reference", "target_id")
    assert {row[key] for key in keys} == {expected}


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize(
    "content",
    [
        HEADER + '1\t2024-01-01\tpublic\t"hello\n2\t2024-01-01\tdirect\tsecret\t really 27"\n',
        HEADER + '1\t2024-01-01\tpublic\t"hello\t all\n2\t2024-01-01\tdirect\tsecret 27"\n',
        'author\ttext\ttime\tvisibility\n1\t"hello\t2024-01-01\tdirect\n2\tyes\t 27"\t2024-01-01\tpublic\n',
        '"author_id"\t"created_at"\t"visibility"\t"text"\n' + UNBALANCED_QUOTES,
    ],
    ids=["delimiter in last row", "delimiter in first row", "text in the middle", "quoted header"],
)
def test_merged_rows_are_detected_despite_extra_delimiters_or_a_quoted_header(content, delimiter):
    with pytest.raises(FileError, match=r"line 2: .* contains the following rows.*--quoting none"):
        open_rows("posts", content.replace("\t", delimiter))


def test_multiline_text_with_many_delimiters_is_one_cell():
    text = "One, two, three, four, five\nsix, seven, eight, nine, ten"

    assert parse_texts(f'"author","time","visibility","text"\n1,2020-01-01,public,"{text}"\n') == [text]
    assert parse_texts(f'text,author,time,visibility\n"{text}",1,2020-01-01,public\n') == [text]


@pytest.mark.parametrize("no_header", [False, True])
def test_set_option_never_shifts_columns_of_a_headerless_table(no_header):
    content, options = "1,2024-01-01,hi,direct,a\n", {"constants": [("visibility", "public")], "no_header": no_header}

    with pytest.raises(FileError, match="--column column4= "):
        open_rows("posts", content, **options)
    assert parse_rows("posts", content, mappings=[("column4", "")], **options)[0]["post.external_id"] == "a"


def test_set_option_supplies_a_column_absent_from_a_headerless_table():
    assert parse_texts("1,2024-01-01,hi\n", constants=[("visibility", "public")]) == ["hi"]
    assert parse_rows("follows", "5\n", constants=[("follower_id", "4")]) == FOLLOWS[:1]


@pytest.mark.parametrize(
    "preamble",
    [
        "% sym unweighted\n% 2 4 4\n",
        "% asym posweighted\n% 2 4\n",
        "# Directed graph\n# Papers, by year\n# Nodes: 4 Edges: 2\n# FromNodeId\tToNodeId\n",
        "# ---- ----\n",
    ],
)
def test_snap_or_konect_preamble_is_not_parsed_as_a_header(preamble):
    assert parse_rows("follows", preamble + "4\t5\n6\t7\n") == FOLLOWS


def test_no_header_skips_a_comment_that_resembles_a_header():
    content = "# exported today\n4 5\n6 7\n"

    with pytest.raises(FileError, match=r"line 1 .*--no-header"):
        open_rows("follows", content)
    assert parse_rows("follows", content, no_header=True) == FOLLOWS


@pytest.mark.parametrize("header", ["", "author,time,text,visibility,id,\n"])
@pytest.mark.parametrize(("last_cell", "expected"), [("private", ["Not imported: 'column6'"]), ("", [])])
def test_unnamed_column_is_reported_once_at_its_first_value(header, last_cell, expected):
    row, notes = "1,2024-01-01,hi,public,a,", []

    parse_rows("posts", header + f"{row}\n" * 201 + f"{row}{last_cell}\n" * 2, notes=notes)

    assert notes == expected
