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
    # Of any record.
    HAS_AUTHOR = 64
    IN_ENGLISH = 128
