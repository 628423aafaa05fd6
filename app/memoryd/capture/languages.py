"""Standing instructions in languages other than English, by their explicit markers alone.

"Always" and "never" are as common in a bug report as in a rule, so they count only beside an imperative.
"""

import re
from typing import NamedTuple


class _Language(NamedTuple):
    cues: str
    """Parts of words, one of which a sentence must hold before any pattern is compiled."""
    standing: str
    passing: str
    """What confines a sentence to the present task."""


_START = r"(?:^|[,:;.!] )(?:(?:bitte|und|por favor|y|e|et|per favore|пожалуйста|и|proszę|lütfen),? )?"
_LANGUAGES = (
    _Language(  # German
        "immer|nie|ab jetzt|ab sofort|von nun|künftig|zukunft|merk|denk",
        rf"\b(?:ab jetzt|ab sofort|von nun an)\b|{_START}(?:merke? dir|denke? (?:immer )?daran,? dass)\b"
        rf"|{_START}(?:verwende|benutze?|nutze?|nimm|schreibe?|antworte|führe?|mach|committe|pushe?|frage?|füge?)"
        r" (?!ich|wir)(?:\w+ ){0,3}(?:immer(?! noch)|nie|niemals|künftig|zukünftig|in zukunft)\b"
        rf"|{_START}(?:immer(?! noch| wenn| wieder)|niemals|nie|künftig|in zukunft) .*"
        r"(?:verwenden|nutzen|schreiben|ausführen|committen|pushen|fragen|antworten)\b",
        r"\b(?:heute|vorerst|diesmal|erstmal)\b",
    ),
    _Language(  # Spanish and Portuguese
        "siempre|sempre|nunca|jamás|ahora|agora|daqui|recuerda|lembr",
        r"\b(?:a partir de (?:ahora|agora)|de (?:ahora en adelante|agora em diante)|daqui (?:pra|para a?) ?frente)\b"
        rf"|{_START}(?:recuerda que|lembre(?:-se)? (?:de )?que)\b"
        rf"|{_START}(?:nunca|jamás) (?:uses|utilices|hagas|añadas|agregues|escribas|subas|toques|borres|modifiques"
        r"|use|utilize|faça|adicione|escreva|altere)\b"
        rf"|{_START}(?:usa|utiliza|escribe|responde|ejecuta|haz|use|utilize|escreva|responda|execute|faça) s[i]?empre\b"
        rf"|{_START}(?:siempre (?:usa|utiliza|haz)|sempre (?:use|utilize|escreva|responda|execute|rode|faça))\b",
        r"\b(?:por ahora|por enquanto|hoy|hoje|esta vez|desta vez)\b",
    ),
    _Language(  # French
        "toujours|jamais|désormais|dorénavant|maintenant|souviens|retiens|oublie",
        rf"\b(?:dorénavant|à partir de maintenant)\b|{_START}désormais,? (?:\w+ez|utilise|écris|réponds|fais|ne|on)\b"
        rf"|{_START}(?:souviens-toi|retiens|n'oublie pas) qu"
        rf"|{_START}(?:ne |n')?(?:utilise|écris|réponds|fais|lance|ajoute|pousse|modifie|mets|\w+ez)"
        r" (?:toujours(?! pas)|jamais)\b",
        r"\b(?:pour l'instant|aujourd'hui|cette fois)\b",
    ),
    _Language(  # Italian
        "ora in|ricorda|mai|sempre",
        rf"\b(?:d'|da )ora in (?:poi|avanti)\b"
        rf"|{_START}(?:ricorda(?:ti)? che|non \w+[aei]re mai|(?:usa|scrivi|rispondi|esegui) sempre)\b",
        r"\b(?:per ora|oggi|stavolta)\b",
    ),
    _Language(  # Russian and Ukrainian
        "всегда|никогда|впредь|отныне|запомни|помни|момента|завжди|ніколи|відтепер|запам",
        rf"\b(?:впредь|отныне|відтепер)\b|{_START}(?:запомни(?:те)?[,:]|помни(?:те)?,? что|запам'ятай[,:])"
        r"|\b(?:всегда|никогда не|с этого момента,?(?: не)?|завжди|ніколи не)"
        r" (?:\w+[аяуе]й|пиши|пушь|коммить|ставь)(?:те)?\b"
        r"|\b(?:используй|пиши|отвечай|запускай|делай)(?:те)? всегда\b",
        r"\b(?:пока|сегодня|в этот раз)\b",
    ),
    _Language(  # Polish, Dutch and Turkish
        "od teraz|zawsze|nigdy|pamiętaj|vanaf nu|voortaan|onthoud|altijd|nooit|bundan|zaman|asla|unutma",
        r"\b(?:od teraz|vanaf nu|voortaan|bundan böyle)\b|\b(?:zawsze|nigdy nie) (?:\w+[au]j|pisz|rób)\b"
        rf"|{_START}(?:(?:za)?pamiętaj,? że|onthoud dat|(?:gebruik|schrijf) (?:altijd|nooit)|unutma[,:])"
        r"|\b(?:bundan sonra|her zaman|asla) .*\b(?:kullan|yaz|yap|çalıştır|ekle|ver)(?:m[ae])?\b",
        r"\b(?:na razie|dzisiaj|vandaag|şimdilik|bugün)\b",
    ),
    _Language(  # Chinese
        "以后|以後|今后|今後|现在|現在|记住|記住|永远|永遠|始终|一律|总是",
        r"(?:^|[，,。]|请)(?:从现在(?:开始|起)|從現在(?:開始|起)|(?:以后|以後|今后)[，,]?.{0,20}(?:都|请|不要|别|要|一律|必须|用)"
        r"|[记記]住.{4}|(?:永远|永遠)(?:不要|别)|(?:始终|一律|总是)(?:使用|用))",
        r"[吗嗎呢]|暂时|这次|今天|可能|以后再",
    ),
    _Language(  # Japanese
        "今後|これから|常に|必ず|絶対|覚えて|いつも",
        r"(?:今後|これからは|常に|必ず|絶対に|いつも).*(?:ください|ないで|して|使って|書いて|すること|ないこと)[ね。！!]*$|.{4}覚えておいて|覚えておいて.{6}",
        r"今回|今日|とりあえず",
    ),
    _Language(  # Korean
        "앞으로|이제부터|항상|절대|기억해",
        r"(?:앞으로|이제부터|항상|절대).*(?:세요|[해써] ?줘|지 ?마|해라|할 것)[.!]*$|기억해 ?(?:줘|둬)",
        r"이번|오늘|일단",
    ),
)


def is_standing(sentence: str) -> bool:
    text = sentence.lower().replace("’", "'")
    if any(mark in text for mark in "?？¿") or not any(
        cue in text for language in _LANGUAGES for cue in language.cues.split("|")
    ):
        return False
    text = re.sub(r"`[^`]*`|[\"“«„「][^\"“”«»」]*[\"”»“」]", "x", text)
    return any(
        re.search(language.standing, text) and not re.search(language.passing, text)
        for language in _LANGUAGES
        if any(cue in text for cue in language.cues.split("|"))
    )
