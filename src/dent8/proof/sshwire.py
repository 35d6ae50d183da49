"""The SSH wire encoding (RFC 4251, section 5), in which keys and signatures are written.

A *string* is four bytes of length and then that many bytes. An *mpint* is a whole number of any
size, written as a string. Reading is strict: each value has one spelling, and any other is refused.
"""

from base64 import b64decode, b64encode


class Malformed(ValueError):
    """Bytes that do not decode. The message completes a sentence that starts with "it"."""


def uint32(number: int) -> bytes:
    return number.to_bytes(4)


def strings(*fields: bytes) -> bytes:
    return b"".join(uint32(len(field)) + field for field in fields)


def magnitude(number: int) -> bytes:
    """The content of a positive mpint: the fewest bytes that leave the sign bit clear."""
    return number.to_bytes(number.bit_length() // 8 + 1)


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Accept one spelling only: the standard decoder ignores a last character's spare bits."""
    try:
        data = b64decode(text, validate=True)
    except ValueError:
        raise Malformed("is not valid base64") from None
    if to_base64(data) != text:
        raise Malformed("is not canonical base64")
    return data


class Reader:
    """Reads fields from the front of some bytes. Call `end` last, so that nothing hides behind."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, count: int) -> bytes:
        start = self._position
        self._position += count
        if self._position > len(self._data):
            raise Malformed("is cut short")
        return self._data[start : self._position]

    def uint32(self) -> int:
        return int.from_bytes(self.take(4))

    def string(self) -> bytes:
        return self.take(self.uint32())

    def positive_mpint(self) -> int:
        content = self.string()
        number = int.from_bytes(content)
        if content != magnitude(number):
            raise Malformed("holds a negative or padded number")
        return number

    def end(self) -> None:
        if self._position != len(self._data):
            raise Malformed("has trailing bytes")
