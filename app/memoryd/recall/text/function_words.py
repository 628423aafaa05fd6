"""The little words of many languages: articles, pronouns, prepositions, auxiliaries and question words.

One language's little word is another's subject ("die", "war", "son"). So a query's language is guessed from the little
words that it holds, and only that language's are set aside. In a language with no list, they merely count as common.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from memoryd.recall.english import words as english
from memoryd.system.memo import Memo

_LISTS = {
    "ar": """
        أن أنا أنت أو أي أين إلى إن التي الذي الذين الى ان او اي اين بعد به بها بين تكون تلك تم ثم ذلك على عن
        عند في فيه فيها قبل قد كان كانت كل كم كيف لا لم لماذا لن له لها ما ماذا متى مع من نحن هذا هذه هل هم هو
        هي و يتم يكون
    """,
    "cs": """
        a aby ale by byl byla bylo co do i jak jaká jaké jaký je jeho jsem jsme jsou k kde kdo kdy kolik která
        které který mi na nebo o od po pro proč s se si ten tento to u v ve z za že
    """,
    "da": """
        af at blev de den der det du eller en er et for fra han har hun hvad hvem hvilke hvilken hvor hvordan
        hvorfor hvornår i ikke jeg kan med min og om på som til var vi
    """,
    "de": """
        aber als am an auch auf aus bei bin bis bitte da das dass dem den der des die diese diesem diesen dieser
        dieses du durch ein eine einem einen einer eines er es für gibt habe haben hat hatte ich ihr ihre im in
        ist ja kann man mein meine mich mir mit nach nicht noch oder sein seine sich sie sind so um und uns
        unser unsere vom von vor wann war waren warum was welche welchem welchen welcher welches wem wen wenn
        wer werden wie wir wird wo wurde wurden zu zum zur über
    """,
    "el": """
        ένα ένας έχει ή ήταν από αυτή αυτό αυτός για γιατί δεν είναι είχε ενός η θα και μία μας με μια μου να ο
        οι οποία οποίο ποια ποιες ποιο ποιοι ποιον ποιος που πού πως πόσα πόσες πόσο πόσοι πότε πώς σε στα στη
        στην στις στο στον στους τα τη την της τι τις το τον του τους των ως ότι
    """,
    "en": english.FUNCTION_WORDS,
    "es": """
        a al como con cual cuando cuál cuáles cuándo cuánta cuántas cuánto cuántos cómo de del donde dónde el
        ella en era eran es esa ese eso esta este esto está están fue fueron ha han hay la las le lo los me mi
        mis muy no nos o para pero por que quién quiénes qué se ser si sobre son su sus sí tiene un una unos y
        yo él
    """,
    "fa": """
        آن از است او این با بر برای به بود تا تو در را شد ما من می هست هم و چرا چند چه چگونه کجا کدام که کی یا
        یک
    """,
    "fi": """
        ei että hän ja joka jos kanssa kuinka kuka kun me miksi mikä milloin minä missä miten mitä mutta ne oli
        on ovat se tai tämä
    """,
    "fr": """
        a au aux avec ce ces cette combien comment dans de des du elle en est et il ils je la le les leur ma
        mais mes mon ne nous on ont ou où par pas pour pourquoi quand que quel quelle quelles quels qui quoi sa
        se ses son sont sur un une vous y à était été
    """,
    "he": """
        או איזה איך אין איפה אל אם אנחנו אני את אתה גם האם הוא היא היה הם זאת זה יש כי כל כמה כן לא למה מה מי מן
        מתי על עם של שלי
    """,
    "hi": """
        इस उस एक और कब कहाँ कहां का कि कितना कितनी कितने किया किस किसने किसे की के कैसे को कौन क्या क्यों गई गया
        जो था थी थे नहीं ने पर भी में मेरा मैं यह या ये लिए वह वे सा सी से हम है हैं हो
    """,
    "hu": """
        a az de egy ez hogy hogyan hol hány is ki meg melyik mi mikor mit miért nem vagy van volt én és
    """,
    "id": """
        ada adalah akan apa atau bagaimana berapa dalam dan dari dengan di ini itu kami kapan ke kita mana
        mengapa oleh pada saya siapa tidak untuk yang
    """,
    "it": """
        a al alla che chi ci come con cosa da dal dei del della delle di dove e era gli ha hanno ho i il in io
        la le lo ma mi mio nel nella non o per perché qual quale quali quando quanti quanto si sono su sul un
        una uno è
    """,
    "nl": """
        aan als bij dat de die dit een en er heb hebben heeft het hij hoe hoeveel ik in is je maar met mijn naar
        niet of om op te uit van voor waar waarom wanneer was wat we welke werd wie wij wordt ze zijn
    """,
    "no": """
        at av ble de den det du eller en er et for fra han har hun hva hvem hvilke hvilken hvor hvordan hvorfor
        i ikke jeg kan med min når og om på som til var vi å
    """,
    "pl": """
        a ale był była było co czy dla dlaczego do gdzie i ile ja jak jaka jaki jakie jest jestem kiedy kto
        która które który mam mi mój na nie o od po przez się są ta ten to w we z za ze że
    """,
    "pt": """
        a ao as com como da das de do dos e ela ele em era essa esse esta este está eu foi foram isso mas me meu
        minha na nas no nos não o onde os ou para pela pelo por porque quais qual quando quantos que quem se seu
        sua são tem um uma é
    """,
    "ro": """
        a ai al ale au ca care ce cea cel cine cu cum când cât câte câţi câți că de din dintre e ei el era este
        eu fi fost la lor lui mai nu o pe pentru prin sau se sunt să un unde unei unui în şi și
    """,
    "ru": """
        а без бы был была были было быть в во вы где да для до его ее если есть её же за зачем и из или их к как
        какая какие каким каких каков какова каково какого какое какой каком какую кем когда кого которая
        которые который кто куда ли меня мне мой моя мы на не нет но о об он она они оно от по почему при с
        сколько со так то у чего чем что чтобы эта эти это этот я
    """,
    "sv": """
        att av blev de den det du eller en ett från för han har hon hur i inte jag kan med min när och om på som
        till vad var varför vem vi vilka vilken är
    """,
    "tr": """
        ama ben benim bir biz bu da daha de değil en gibi hangi hangisi idi ile ise için kadar kaç kaçtır ki kim
        kimdi kimdir kime kimi kimin mi mu mü mı nasıl ne neden nedeni nedir neler nelerdir nerede nereden
        neresi neresidir nereye neydi neye neyi neyin niçin o olan olarak sen tarafından var ve veya ya yok şu
    """,
    "uk": """
        а або але був була було в ви вона вони він де для до з за коли ми мій на не про скільки та так у хто це
        цей чи чому що я як яка який які є і
    """,
    "vi": """
        ai bao bị bởi cho các cái có của gì hay hoặc khi không là mà một nhiêu như những nào này sao sẽ thì
        trong tôi tại từ và vào về với đang đâu đã đó được để ở
    """,
}
_LANGUAGES: dict[str, set[str]] = {}
for _language, _words in _LISTS.items():
    for _word in _words.split():
        _LANGUAGES.setdefault(_word.casefold(), set()).add(_language)

# Scripts without spaces have no words to look up, so these are cut out of the text wherever they stand.
UNSPACED = """
    为什么 什么 怎么 怎样 如何 多少 哪里 哪个 哪些 我们 你们 他们 这个 那个
    為什麼 什麼 怎麼 哪 谁 誰 我 你 他 她 它 的 了 是 吗 嗎 呢 吧
    ですか ますか でした ました です ます ください について どこ いつ なぜ どう どの なに 何 私
    อะไร ที่ไหน เมื่อไร เมื่อไหร่ เมื่อใด ทำไม อย่างไร เท่าไร เท่าไหร่ เท่าใด ใคร ของ และ หรือ เป็น คือ ครับ ค่ะ ไหม ฉัน ผม
    어디에서 어디에 어디 무엇 언제 누구 어떻게 있습니다 있어요 습니다 입니다 합니다 어요 에서
"""
KOREAN_PARTICLES = frozenset("가이은는을를에의도와과로")

_ELIDED = frozenset({"qu", *"cdjlmnst"})

DOUBTFUL = 0.3
"""The weight of a word whose being little is all that suggests its language, as "die" in "workers die"."""


ENGLISH = frozenset(english.FUNCTION_WORDS.split())
_ONLY_ENGLISH = frozenset(
    word for word, languages in _LANGUAGES.items() if languages == {"en"} or word in ("a", "is", "to", "of", "we")
)
_NEVER_ENGLISH = frozenset(_LANGUAGES) - ENGLISH


def is_english(words: set[str]) -> bool:
    """False for a text that is too terse to tell. The words are in lower case."""
    return len(_ONLY_ENGLISH & words) > len(_NEVER_ENGLISH & words)


def word_weights(words: Sequence[str]) -> list[float]:
    """For each word of a text: 0 if it is a little word, 1 if it is not, and `DOUBTFUL` if it may be."""
    listed = [*map(_LANGUAGES_OF.__getitem__, words)]
    votes = Counter(chain.from_iterable(listed))
    likeliest = max(votes, key=lambda language: (votes[language], language == "en"), default="en")

    def weight(word: str, languages: set[str]) -> float:
        if not languages:
            return 1
        if "en" in languages or not word.isascii() or any(votes[one] > 1 for one in languages & {likeliest}):
            return 0
        return 1 if likeliest == "en" or word.isupper() else DOUBTFUL

    return [*map(weight, words, listed)]


def _languages_of(word: str) -> set[str]:
    """Those in which it is a little word. French joins several into one: qu'est-ce, a-t-il."""
    word = word.casefold()
    if word in _LANGUAGES or ("'" not in word and "-" not in word):
        return _LANGUAGES.get(word, set())
    parts = [part for part in re.split("['-]", word) if part not in _ELIDED]
    return {"fr"} if parts and all("fr" in _LANGUAGES.get(part, ()) for part in parts) else set()


_LANGUAGES_OF = Memo(_languages_of, longest=60, most=10_000)
