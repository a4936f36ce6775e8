import gzip
import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddplan import ModelError
from ddplan.domains.dialogue import (
    Act,
    Dialogue,
    Turn,
    format_acts,
    parse_acts,
    read_dialogues,
    read_sets,
    split_by_column,
    split_by_date,
    write_dialogues,
)
from tests.domains.dialogue.calls import LOGS, needs_logs

part = st.none() | st.text(min_size=1, max_size=6)
acts = st.lists(st.builds(Act, st.text(min_size=1, max_size=6), part, part), max_size=3).map(tuple)
THAI, AREA = Act("inform", "food", "thai"), Act("request", "area")
TABLE = "dialogue,system,heard,confidence\n1,request(area),inform(food=thai),0.5\n1,bye,,\n"
TABLE_TURNS = (Turn((AREA,), heard=(THAI,), confidence=0.5), Turn((Act("bye"),), heard=()))


@pytest.fixture
def read(tmp_path):
    def reading(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dialogues(tmp_path / name, **options)

    return reading


@given(acts)
def test_any_acts_survive_being_written_as_text(some):
    assert parse_acts(format_acts(some)) == some


def test_acts_may_share_brackets_and_have_spaces_in_their_values():
    assert parse_acts(" request(area); inform(food = modern european, area=north) | bye()") == (
        AREA,
        Act("inform", "food", "modern european"),
        Act("inform", "area", "north"),
        Act("bye"),
    )


@given(
    st.lists(
        st.builds(Turn, *[st.none() | acts] * 3, part, part, barge_in=st.none() | st.booleans()),
        max_size=3,
    ),
    st.none() | st.booleans(),
)
def test_written_dialogues_read_back_the_same(tmp_path_factory, turns, success):
    path = tmp_path_factory.getbasetemp() / "round.jsonl.gz"
    one = Dialogue("a", tuple(turns), "", "ann", "2024-01-02", success, "sold", {"arm": "b"})
    write_dialogues([one], path)
    assert read_dialogues(path) == [replace(one, origin=f"{path}, line 1")]


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        "Calls, March\n\n" + TABLE + ",,,\nTotal,,,0.5\n",
        TABLE.replace("dialogue,system", "Dialogue ID , System Acts"),
        "id,turn,system,heard,confidence\n1,10,bye\n1,9,request(area),inform(food=thai),.5",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert [(d.id, d.turns) for d in read("log.csv", content)] == [("1", TABLE_TURNS)]


def test_a_tables_columns_can_be_named_and_the_rest_are_kept(read):
    content = "ticket,q,a,said,arm,success\n7,Hi?,yo,,new,\n8,Hi?,no,,old,no\n7,Bye,,,new,TRUE\n"
    first, second = read(
        "x.csv", content, columns={"dialogue": "ticket", "prompt": "q", "text": "a"}
    )
    assert first.turns == (Turn(prompt="Hi?", text="yo"), Turn(prompt="Bye", text=""))
    assert (first.success, second.success, second.columns) == (
        True,
        False,
        {"ticket": "8", "arm": "old"},
    )


def test_a_chat_pairs_each_reply_with_the_answer_to_it(read):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}], "timestamp": 10},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "sky"}}]},
        {"role": "tool", "content": "dry"},
        {"role": "assistant", "content": "No."},
        {"role": "user", "content": "Good"},
    ]
    [chat] = read("c.jsonl", json.dumps({"messages": messages, "metadata": {"model": "v2"}}))
    assert chat.turns == (
        Turn(text="Rain?", user_start=10, user_end=10, tools=()),
        Turn(prompt="No.", text="Good", tools=(Act("sky"),)),
    )
    assert chat.columns == {"model": "v2"}
    [table] = read("c.csv", "id,role,content\n1,User,Rain?\n1,Bot,No.\n1,User,Good\n")
    assert [(t.prompt, t.text) for t in table.turns] == [(None, "Rain?"), ("No.", "Good")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"turns": []}\n\n{"turns": [{}, {"said": "a("}]}', "line 3: turn 2: said: "),
        ("a.jsonl", '{"turns": []}\n{"turns": [,]}', "line 2: bad JSON at column 12"),
        ("a.jsonl", '{"turns": [\n{"turns": []}\n{"turns": []}', "line 1: bad JSON"),
        ("a.json", '[\n{"turns": []},\n{"text": "x"}]', "line 3: expected a dialogue"),
        ("a.jsonl", '{"messages": [{"role": "cat", "content": ""}]}', "message 1: .*'cat'"),
        ("a.jsonl", "[" * 10**5, "nested too deeply"),
        ("a.jsonl", "\n", "no dialogues"),
        ("a.csv", 'id,text,confidence\n1,"a\nb",1\n1,c,high\n', "line 4: confidence: .*'high'"),
        ("a.csv", "id,text\n1,a,b\n", "line 2: it has 3 cells"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: a stray or unclosed quote"),
        ("a.csv", "id,turn,text\n1,1,a\n1,1,b\n", "line 3: .* has turn 1 twice"),
        ("a.csv", "id,system\n1,How can I help?\n", "line 2: system: .*--column prompt"),
        ("a.csv", "who,text\n1,a\n", "--column dialogue=NAME.*'who', 'text'"),
        ("a.csv", "id,text\n1,é\n".encode("cp1252"), "not UTF-8"),
        ("a.csv.gz", gzip.compress(TABLE.encode())[:-9], "cut short"),
        ("a.zip", "x", "cannot read it"),
        ("a.xlsx", "x", "expected a .jsonl"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_record_gets_its_file_line_and_cause(read, name, content, message):
    with pytest.raises(ModelError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize("packing", [None, "zip", "gztar", "xztar"])
def test_dstc2_reads_from_a_folder_or_an_archive_with_or_without_labels(tmp_path, packing):
    asked, thai = (
        {"act": a, "slots": [s]}
        for a, s in [("request", ["slot", "area"]), ("inform", ["food", "thai"])]
    )
    guesses = [{"slu-hyp": [thai], "score": 0.7}, {"slu-hyp": [], "score": 0.3}]
    turn = {"output": {"dialog-acts": [asked]}, "input": {"live": {"slu-hyps": guesses}}}
    for call in "ab":
        (folder := tmp_path / "data" / "Mar13_S1A0" / call).mkdir(parents=True)
        (folder / "log.json").write_text(json.dumps({"turns": [turn]}))
    (folder / "label.json").write_text(json.dumps({"turns": [{"semantics": {"json": [asked]}}]}))
    (folder / "._log.json").write_bytes(b"\0\5")
    path = shutil.make_archive(tmp_path / "x", packing, tmp_path / "data") if packing else tmp_path
    a, b = read_dialogues(path)
    assert a.turns == (Turn((AREA,), None, (THAI,), text="", confidence=0.7),)
    assert (b.id, b.turns[0].said, b.columns["manager"]) == ("b", (AREA,), "1")
    assert (
        read_dialogues(folder)[0].turns == read_dialogues(folder / "log.json")[0].turns == b.turns
    )


@needs_logs
def test_the_public_csv_and_convlab_logs_read_whole():
    years = read_sets([LOGS / "letsgo_turns.csv"], split_by="user_id:3")
    assert list(years) == ["user_id=206", "user_id=207"] and sum(map(len, years.values())) == 509
    dialogues = read_dialogues(LOGS / "convlab_camrest.zip")
    assert len(dialogues) == 676 and Act("request", "food") in dialogues[0].turns[1].system


def test_one_log_splits_by_a_column_or_at_dates():
    days = {"v10": "2024/3/2", "v2": "2024-02-29T23:59:59Z", "v9": "2024-03-01"}
    some = [Dialogue(v, (), date=day, columns={"Version": v}) for v, day in days.items()]
    assert list(split_by_column(some, "version")) == ["version=v2", "version=v9", "version=v10"]
    sets = split_by_date(some, "2024-03-01")
    assert [[d.id for d in members] for members in sets.values()] == [["v2"], ["v10", "v9"]]
    local = [Dialogue("a", (), date="01/02/2024"), Dialogue("b", (), date="01/04/2024")]
    with pytest.raises(ModelError, match=r"01/02/2024.*--date-format"):
        split_by_date(local, "2024-03-01")
    assert (
        split_by_date(local, "2024-03-01", date_format="%d/%m/%Y")["from 2024-03-01"] == local[1:]
    )
