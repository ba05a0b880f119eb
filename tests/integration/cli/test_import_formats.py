"""Each supported file format parses to the same rows, and invalid input is rejected with its cause."""

import gzip
import io
from datetime import UTC, datetime

import pytest

from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.kinds import ImportOptions, build_kinds
from feedmesh.importer.lines import MAX_ROW_CHARACTERS, LineReader
from feedmesh.importer.rows import read_rows


def parse_file(kind, content, encoding="utf-8-sig", **options):
    file = io.BufferedReader(io.BytesIO(content if isinstance(content, bytes) else content.encode()))
    rows = [
        row
        for _, row in read_rows(LineReader(file, encoding), build_kinds(ImportOptions(**options))[kind].columns, print)
    ]
    return [row for row in rows if not isinstance(row, RejectedRow)], [
        row for row in rows if isinstance(row, RejectedRow)
    ]


FOLLOWS = {
    "canonical": "follower_id,followee_id\n1,2\n3,4\n",
    "bom and crlf": "\ufefffollower,followee\r\n1,2\r\n3,4",
    "bare cr": "1,2\r3,4\r",
    "semicolons": "Follower ID;Followee ID\n1;2\n3;4\n",
    "reversed": "FOLLOWEE\tFOLLOWER\n2\t1\n4\t3\n",
    "user follows": "user_id,target_id\n1,2\n3,4\n",
    "user is followed": "user_id,follower_id\n2,1\n4,3\n",
    "other columns": "id,follower,since,followee,\n9,1,2020,2,\n8,3,2021,4,\n",
    "title": "Follows from the old site to the new,\n\nfollower,followee\n1,2\n,\n3,4\n\n",
    "title alone": "Export of all follows\n1,2\n3,4\n",
    "quoted and padded": '"follower", "followee"\n"1", "2"\n3, 4.0\n',
    "concatenated files": "follower,followee\n1,2\n\ufefffollower,followee\n3,4\n",
    "edge list": "% edges from a to b\n1   2\n# a remark\n 3\t4 \n",
    "weighted edges": "1 2 1\n3 4 1\n",
    "header in a comment": "# followee follower\n2 1\n4 3\n",
    "json lines": '{"follower": 1, "followee": "2"}\n\n{"followeeId": 4, "followerId": 3, "more": {}}\n',
    "gzip": gzip.compress(b"1 2\n3 4\n"),
}


@pytest.mark.parametrize("file_format", FOLLOWS)
def test_every_file_format_parses_to_the_same_follows(file_format):
    rows = [{"user_id": 1, "target_id": 2}, {"user_id": 3, "target_id": 4}]

    assert parse_file("follows", FOLLOWS[file_format]) == (rows, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.2E+18,2", "scientific notation"),
        ("1.000,2", "not a whole number"),
        ("#N/A,2", "not a whole number"),
        ("0,2", "--id-offset"),
        ("9223372036854775808,2", "above"),
        (",2", "blank"),
        ("1", "2 columns"),
        ("1,234,2", "2 columns"),
        ('"1,2', "never closed"),
    ],
)
def test_malformed_row_is_rejected_and_adjacent_rows_are_parsed(row, cause):
    rows, (rejected_row,) = parse_file("follows", f"5,6\n{row}\n7,8\n")

    assert [row["user_id"] for row in rows] == [5, 7]
    assert rejected_row.line_number == 2
    assert cause in rejected_row.cause


def test_malformed_first_row_is_not_parsed_as_a_title():
    assert [rejected_row.line_number for rejected_row in parse_file("follows", "x,2\n3,4\n")[1]] == [1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("left,right\n1,2\n", "nor a header"),
        ("source,from,target\n1,2,3\n", "could be follower_id"),
        ("1\n2\n", "no followee_id"),
        ('[{"follower": 1, "followee": 2}]', "JSON Lines"),
        ("1,2\n".encode("utf-16"), "--encoding"),
        ("1,2\n" + "3" * (MAX_ROW_CHARACTERS + 1), "line 2 is longer"),
    ],
    ids=range(7),
)
def test_unparsable_file_is_rejected_with_its_cause(content, cause):
    with pytest.raises(FileError, match=cause):
        parse_file("follows", content)


def test_json_ids_keep_64_bit_precision():
    content = '{"follower": 9007199254740993, "followee": 1}\n{"follower": 1.2e+18, "followee": 1}\n'
    (row,), (rejected_row,) = parse_file("follows", content)

    assert row["user_id"] == 2**53 + 1
    assert "scientific notation" in rejected_row.cause


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-02T03:04:05Z",
        "2024-01-02 03:04:05",
        "2024-01-02 03:04:05 UTC",
        "2024-01-02 11:04:05 +0800",
        "2024/1/2 3:04:05",
        "1704164645",
        "1704164645.0",
        "1704164645000",
        "1704164645000000",
        "1704164645000000000",
    ],
)
def test_iso_8601_and_unix_timestamps_are_parsed(cell):
    (row,), _ = parse_file("posts", f"1,{cell},Fog,public\n")

    assert row["created_us"] == datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC).timestamp() * 10**6


@pytest.mark.parametrize("cell", ["01/02/2024", "1.70416E+12", "45293", "20240102030405", "2024-02-30", ""])
def test_ambiguous_or_invalid_timestamp_is_rejected(cell):
    _, (rejected_row,) = parse_file("posts", f"author,time,text,visibility\n1,{cell},Fog,public\n")

    assert rejected_row.cause.startswith("created_at")


def test_multiline_text_is_preserved_and_counted_in_line_numbers():
    content = (
        'text,author,time\r\n#news first,1,2020-01-01\r\n"Two,\r\n\r\n# ""lines""",1,2020-01-01\r\nBad,x,2020-01-01\r\n'
    )
    rows, (rejected_row,) = parse_file("posts", content, visibility="public")

    assert [row["post.text"] for row in rows] == ["#news first", 'Two,\n\n# "lines"']
    assert rejected_row.line_number == 6


def test_unquoted_tsv_keeps_its_quotation_marks():
    (row,), _ = parse_file("posts", '1\t2020-01-01\t"Fog" again\tpublic\n')

    assert row["post.text"] == '"Fog" again'


@pytest.mark.parametrize(
    ("cell", "expected"), [("7", "7"), ("7.0", "7"), ("p_7", "p_7"), ("NULL", ""), ("0", ""), ("", "")]
)
def test_reply_to_id_accepts_dump_and_spreadsheet_formats(cell, expected):
    (row,), _ = parse_file("posts", f"author,time,text,reply_to_id\n1,2020-01-01,a,{cell}\n", visibility="public")

    assert row["post_reference"] == expected


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(
            ("id", "1.2E+18"),
            ("id", "#REF!"),
            ("deleted", "maybe"),
            ("updated_at", "01/02/2024"),
            ("reply_policy", "all"),
        ),
        *(
            ("media", "a.png"),
            ("media", "[1]"),
            ("poll", "[1]"),
            ("mentions", "[1]"),
            ("attributes", "[1]"),
            ("revision", "-1"),
        ),
    ],
)
def test_invalid_post_field_rejects_the_row(column, cell):
    rows, rejected_rows = parse_file(
        "posts", f"author,time,text,{column}\n1,2020-01-01,a,{cell}\n", visibility="public"
    )

    assert (rows, [rejected_row.line_number for rejected_row in rejected_rows]) == ([], [2])


def test_json_post_without_visibility_is_rejected_if_other_rows_have_it():
    post = '{"author": 1, "time": "2020-01-01", "text": "Fog"'
    _, (rejected_row,) = parse_file("posts", f'{post}, "visibility": "direct"}}\n{post}}}\n', visibility="public")

    assert (rejected_row.line_number, rejected_row.cause) == (2, "visibility is blank")


def test_non_utf8_file_requires_encoding_option():
    content = "id,name\n1,Café\n2,Pier\n".encode("cp1252")
    rows, (rejected_row,) = parse_file("profiles", content)

    assert (len(rows), rejected_row.line_number) == (1, 2)
    assert parse_file("profiles", content, encoding="cp1252")[0][0]["profile.display_name"] == "Café"
