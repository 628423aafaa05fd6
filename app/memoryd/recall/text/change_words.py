"""How a text says that something has changed, and what was left. They are matched in folded, lower-case text."""

import re

from memoryd.recall.english import cues

# German, Dutch, Spanish and Portuguese, French, Italian, Russian, Polish, Turkish; then Chinese and Japanese.
_CHANGED = (
    r"umgezogen|gezogen|zog|gewechselt|umgestellt|jetzt|nun|inzwischen|verhuisd|overgestapt"
    r"|mud(?:e|o|ei|ou|amos|aron|ado)|cambi\w+|migr\w+|ahora|agora|demenag\w+|maintenant|desormais|trasferit\w|adesso"
    r"|переех\w+|переш[её]?л\w*|сменил\w*|теперь|przeprowadz\w+|teraz|tasind\w+|artik"
)
_CHANGED_UNSPACED = "搬|现在|現在|改用|改为|换成|引っ越|変更|移行"
_AWAY_FROM = r"von|aus|statt|van|de|desde|depuis|da|из|с|от|вместо|z"

CHANGED = re.compile(rf"\b(?:{cues.CHANGED}|{_CHANGED})\b|{_CHANGED_UNSPACED}")
LEFT = re.compile(rf"\b(?:{cues.AWAY_FROM}|{_AWAY_FROM}) (?=(\S+(?: \S+)?))|[从從](?=(\S{{2,3}}))")
"""Its group is what was left, with perhaps a word too many."""
