import pytest

from casemate.errors import InvalidArgument
from casemate_server.formats import files

TABLE = "goal,plan,gold\n{},rush,200\nAttack,siege,300\n"


@pytest.fixture
def read(tmp_path):
    def run(content, encoding=""):
        (tmp_path / "t.csv").write_bytes(content)
        return files.read_text(tmp_path / "t.csv", encoding)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "word", ["Défense", "Straße", "ação", "año", "forêt", "città", "£5", "don’t", "smørbrød"]
)
def test_unicode_and_western_text_need_no_option(read, word, encoding):
    assert read(TABLE.format(word).encode(encoding)) == TABLE.format(word)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Атака", "windows-1251"),
        ("щит", "windows-1251"),
        ("łucznik", "windows-1250"),
        ("Επίθεση", "windows-1253"),
        ("saldırı", "windows-1254"),
        ("攻撃", "cp932"),
        ("공격", "cp949"),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 20_000])
def test_another_code_page_is_refused_until_it_is_named(read, word, encoding, rows_before):
    text = "Attack,siege,300\n" * rows_before + TABLE.format(word)
    with pytest.raises(InvalidArgument, match=f"line {rows_before + 2} is not UTF-8.*--encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding) == text


def test_the_refusal_names_the_likely_encoding(read):
    content = TABLE.format("Атака").encode("cp1251")
    with pytest.raises(InvalidArgument, match=r"save it as UTF-8, or give --encoding windows-1251$"):
        read(content)
    with pytest.raises(InvalidArgument, match=r"looks like windows-1251; save it as UTF-8$"):
        read(content, None)


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("forêt\n".encode() + "forêt\n".encode("cp1252"), "", "line 2 is not UTF-8"),
        (b"a\n\xff", "utf-8", "line 2 is not utf-8 text"),
        (b"a", "klingon", "unknown encoding 'klingon'"),
        (b"a\0b\0", "", "not text"),
        (b"\xff\xfea", "", "not UTF-8"),
        (bytes(range(256)), "", "save it as UTF-8"),
    ],
)
def test_bytes_that_are_no_one_text_are_refused(read, content, encoding, message):
    with pytest.raises(InvalidArgument, match=message):
        read(content, encoding)
