"""A Mooncake trace's ids are compared as values, however they are spelled."""

import pytest
from support import rows, write_lines

import cachecast


def tokens_read(tmp_path, *lists):
    lines = [
        {"timestamp": 9000 * n, "input_length": 2048, "hash_ids": ids}
        for n, ids in enumerate(lists)
    ]
    report = cachecast.replay(write_lines(tmp_path / "a.jsonl", lines), model="claude-sonnet-4-6")
    return rows(report)["baseline"]["read_tokens"]


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [
        ([0, 1, 2, 3], [0.0, 1.0, 2.0, 3.0], 2048),
        ([0, 1, 2, 3], ["0", "1", "2", "3"], 2048),
        (["a,b", -1, 2**70, 3], ["a,b", -1, 2**70, 3], 2048),
        (["a b", 1, 2, 3], ["ab", 1, 2, 3], 0),
        ([-1, 1, 2, 3], [1, 1, 2, 3], 0),
    ],
)
def test_ids_match_only_if_they_are_equal(tmp_path, first, second, read):
    assert tokens_read(tmp_path, first, second) == read


@pytest.mark.parametrize(
    "ids", [[None] * 4, [""] * 4, [[0, 1], [2, 3]], "[0,1,2,3]", [], [0.5, 1, 2, 3], 7]
)
def test_what_is_no_list_of_ids_is_refused_at_its_line(tmp_path, ids):
    with pytest.raises(cachecast.InputError, match=r"a\.jsonl:2: hash_ids must list one or more"):
        tokens_read(tmp_path, [0, 1, 2, 3], ids)
