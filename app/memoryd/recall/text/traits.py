"""What sort of text a record is, as bits that are stored beside it."""

from enum import IntFlag


class Trait(IntFlag):
    # Of conversation turns.
    ASKS = 1
    TELLS_TIME = 2
    NAMES = 4
    COUNTS = 8
    ABOUT_SPEAKER = 16
    ABOUT_LISTENER = 32
    STATES_A_WISH = 256
    SILENT = 512
    """It has no text, as when a model only calls a tool."""
    # Of any record.
    HAS_AUTHOR = 64
    IN_ENGLISH = 128
