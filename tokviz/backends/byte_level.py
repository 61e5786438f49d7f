"""The printable alphabet in which byte-level vocabularies spell raw bytes (`Ġ` for a space)."""

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]
_LETTERS = {byte: byte for byte in _PRINTABLE} | {byte: 0x100 + index for index, byte in enumerate(_SHIFTED)}
# Latin-1 characters outside the alphabet are sent out of Latin-1, so that encoding them fails.
_BYTES = dict.fromkeys(_SHIFTED, 0xFFFD) | {letter: byte for byte, letter in _LETTERS.items()}


def piece_of(data: bytes) -> str:
    """Spell bytes in the alphabet: `b" a"` gives `Ġa`."""
    return data.decode("latin-1").translate(_LETTERS)


def bytes_of(piece: str) -> bytes:
    """Return the bytes that a piece spells. One outside the alphabet is its own text, as in `tokenizers`."""
    try:
        return piece.translate(_BYTES).encode("latin-1")
    except UnicodeEncodeError:
        return piece.encode()
