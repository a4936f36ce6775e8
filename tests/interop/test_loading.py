import pytest

import ddplan

OWN = """
import ddplan

def queue(length: int = 2, discount=0.5):
    builder = ddplan.ModelBuilder(discount=discount)
    builder.state("waiting", range(length))
    builder.actions("serve")
    print("built")
    return builder

def broken():
    builder = queue()
    builder.reward({"none": 1}, given="waiting")

def number():
    return 3
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "cut.spudd.gz").write_bytes(b"\x1f\x8b\x08")
    monkeypatch.chdir(tmp_path)


def test_a_domain_takes_typed_parameters():
    model = ddplan.load("sysadmin:machines=3, pomdp=Yes,discount=0.5")
    assert (model.state_count, model.is_pomdp, model.discount) == (8, True, 0.5)


@pytest.mark.usefixtures("folder")
def test_a_python_function_makes_a_model():
    assert ddplan.load("own.py:queue").state_count == 2
    model = ddplan.load("own.py:queue:length=7,discount=0.25")
    assert (model.state_count, model.discount) == (7, 0.25)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("tigre", "no file or domain 'tigre'; did you mean 'tiger'"),
        ("rocksample:rock=3", "did you mean 'rocks'"),
        ("rocksample:size=big", "size must be a whole number, not 'big'"),
        ("rocksample:size=2,rocks=9", "rocks ≤ size²"),
        ("absent.spudd", "absent.spudd: No such file"),
        ("cut.spudd.gz", "cut.spudd.gz: Compressed file ended"),
        ("own.py", "as own.py:function"),
        ("own.py:qeueu", "did you mean 'queue'"),
        ("own.py:broken", "own.py, line 13: .*'waiting' has no value 'none'"),
        ("own.py:number", "returned int, not a Model"),
    ],
)
def test_a_bad_source_is_named(source, message):
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.load(source)


@pytest.mark.usefixtures("folder")
def test_another_package_adds_domains_and_a_broken_one_harms_no_other(tmp_path, monkeypatch):
    (metadata := tmp_path / "own-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: own\nVersion: 1.0\n")
    points = "[ddplan.domains]\nqueue = own:queue\ntiger = own:queue\nlost = own:nothing\n"
    (metadata / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    assert ddplan.load("queue:length=5").state_count == 5
    assert ddplan.load("tiger").name == "tiger"
    with pytest.raises(ddplan.ModelError, match="the domain lost, from own:nothing, is broken"):
        ddplan.load("lost")
    summaries = {domain.name: domain.summary for domain in ddplan.describe_domains()}
    assert "is broken" in summaries["lost"] and {"queue", "tag"} <= summaries.keys()
