"""Turns a file's bytes into text. A code page other than Windows-1252 is never taken on a guess."""

import codecs
import re
from contextlib import suppress

import chardet

# What Windows programs save, each with its prior weight. A few accented words fit any of the Latin code
# pages about equally, so the less common ones must fit clearly better than Windows-1252.
_PRIORS = dict.fromkeys(
    "utf-16 utf-32 cp1251 cp1252 cp1253 cp1255 cp1256 cp874 cp932 cp949 gb18030 big5hkscs".split(),  # noqa: SIM905
    1.0,
) | {"cp1250": 0.55, "cp1254": 0.55, "cp1257": 0.2}
_SAMPLE_BYTES = 1 << 20
_WORD_IN_DOUBT = re.compile(rb"[@-~]{0,20}+[\x80-\xff][@-\xff]*")
_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE


class UnknownEncoding(ValueError):
    """`likely` is the encoding that fits best, if any does."""

    def __init__(self, cause: str, likely: str = "") -> None:
        super().__init__(cause)
        self.likely = likely


def decode(data: bytes, encoding: str = "") -> str:
    """Without `encoding`: UTF-8, UTF-16 or UTF-32 with a byte order mark, or Windows-1252."""
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise UnknownEncoding(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if encoding:
            raise UnknownEncoding(f"line {line} is not {encoding} text") from None
        text = _other_than_utf8(data, error.start, line)
    if "\0" in text:
        raise UnknownEncoding("this is not text in a known encoding")
    return text.removeprefix("\ufeff")


def _other_than_utf8(data: bytes, first_fault: int, line: int) -> str:
    # Among much ASCII, all code pages fit alike. So only the words in doubt are judged.
    start = max(0, first_fault - 20)
    words = _WORD_IN_DOUBT.findall(data, start, start + _SAMPLE_BYTES)
    sample = data[:4] if data.startswith(_MARKS) else b" ".join(dict.fromkeys(words))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_PRIORS, compat_names=False)
    best = max(guesses, key=lambda each: each["confidence"] * _PRIORS.get(each["encoding"] or "", 1))
    likely = (best["encoding"] or "").replace("cp125", "windows-125")
    with suppress(UnicodeDecodeError):
        if likely.startswith("utf"):
            return data.decode(likely)
        # Bytes that are UTF-8 elsewhere in the file would be garbled.
        western = likely and data.decode(errors="ignore").isascii()
        if western and (text := data.decode("cp1252")) == data.decode(likely):
            return text
    likely = "" if likely == "windows-1252" else likely
    cause = f"line {line} is not UTF-8" + (f", and the file looks like {likely}" if likely else "")
    raise UnknownEncoding(cause, likely)
