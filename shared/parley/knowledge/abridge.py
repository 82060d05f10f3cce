"""Shortens a text that a model is to read."""


def abridged(text: str, characters: int) -> str:
    """Both ends are kept, since a request stands before or after pasted material."""
    if len(text) <= characters:
        return text
    half = characters // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[len(text) - half :]}"
