"""Words are found in any language, in their other forms and through typing errors, with no setting."""

import pytest

from tests.contents import found

MIXED = [
    "Пароли хранятся в сейфе",
    "Die Datenbankverbindung bricht ab",
    "Die Stromrechnung kommt im März",
    "الخادم يعمل في الرياض",
    "وصلت بالسيارة أمس",
    "השרת נמצא בחיפה",
    "קנינו שולחנות חדשים",
    "Sunucularımız 2019'da Ankara'ya taşındı",
    "Las facturas vencen el viernes",
    "Οι κωδικοί αλλάζουν κάθε μήνα",
    "Palvelimessa on vikaa",
    "लड़कियों ने किताबें खरीदीं",
    "เซิร์ฟเวอร์อยู่ที่กรุงเทพ",
    "The catalog is printed on Fridays",
]


@pytest.mark.parametrize(
    ("query", "index"),
    [
        ("пароль", 0),
        ("Где хранится пароль?", 0),
        ("Datenbank", 1),
        ("Verbindung", 1),
        ("Wann kommen die Rechnungen?", 2),
        ("خادم", 3),
        ("سيارة", 4),
        ("שרת", 5),
        ("השולחן", 6),
        ("sunucu", 7),
        ("2019", 7),
        ("Ankara'da", 7),
        ("¿Cuándo vence la factura?", 8),
        ("κωδικός", 9),
        ("palvelin", 10),
        ("किताब", 11),
        ("เซิร์ฟเวอร์อยู่ที่ไหน", 12),
    ],
)
def test_another_form_of_a_word_is_found_in_a_scope_that_mixes_languages(memory, query, index):
    memory.add_batch([{"content": text} for text in MIXED])

    assert found(memory, query) == [MIXED[index]]


@pytest.mark.parametrize("query", ["cat", "where is the cat?", "weather", "ink cartridge"])
def test_an_english_word_does_not_find_one_that_merely_starts_alike(memory, query):
    memory.add_batch([{"content": text} for text in [*MIXED, "A feather fell on the carpet"]])

    assert found(memory, query) == []


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("我养了一只猫。", "我的订单还没有发货。", "我的猫叫什么"),
        ("Ich habe zwei Rechnungen bezahlt.", "Der Hund ist in der Wohnung.", "Wo ist die Rechnung?"),
        ("Pagamos dos facturas.", "El perro está en la casa.", "¿Dónde está la factura?"),
        ("猫を飼っています。", "注文はまだ届いていませんか。", "私の猫はどこにいますか"),
        ("J'ai payé deux factures.", "Le chien est dans la maison.", "Qu'est-ce que la facture ?"),
        ("차는 지하에 있습니다", "열쇠가 서랍에 있어요", "차가 어디에 있어요?"),
        ("Счета оплачены.", "Где же она, и что с ней?", "Где же счет, и что с ним?"),
    ],
)
def test_little_words_decide_nothing(memory, wanted, other, query):
    memory.add_batch([{"content": wanted}, {"content": other}])

    assert found(memory, query)[0] == wanted


def test_one_languages_little_word_is_anothers_subject(memory):
    memory.add_batch([{"content": "Workers die after a day"}, {"content": "Workers start at six"}])

    assert found(memory, "why do the workers die")[0] == "Workers die after a day"


@pytest.mark.parametrize("query", ["pasword", "passwrod", "passsword", "passwerd", "apssword", "where is the pasword?"])
def test_a_typing_error_finds_the_word_and_says_so(memory, query):
    memory.add_batch([{"content": "The password is in the vault"}, {"content": "The port is open"}])

    [match] = memory.lookup(query, highlight=True).results

    assert (list(match.why), match.highlight.words) == (["spelling"], ["password"])
    assert match.strength < memory.lookup("password").results[0].strength


@pytest.mark.parametrize(
    ("typed", "stored"), [("cahce", "cache"), ("deplyo", "deploying"), ("invoces", "invoice"), ("stagign", "staging")]
)
def test_a_typing_error_is_judged_by_the_word_and_not_its_stem(memory, typed, stored):
    memory.add(f"This is about the {stored}")

    assert found(memory, typed) == [f"This is about the {stored}"]


@pytest.mark.parametrize(("query", "stored"), [("internet", "internal"), ("spring", "string"), ("сервис", "Сервер")])
def test_a_word_that_only_looks_alike_is_no_strong_match(memory, query, stored):
    memory.add(f"{stored} 1")

    assert (found(memory, query, min_strength=0.5), found(memory, query)) == ([], [f"{stored} 1"])


def test_a_typing_error_comes_below_any_exact_match(memory):
    long = "Someone typed pasword. " + "Then a great many other things went on. " * 50
    memory.add_batch([{"content": long}, {"content": "password"}])

    assert found(memory, "pasword") == [long, "password"]


def test_forms_follow_what_another_process_writes_and_deletes(open_memory):
    reader, writer = open_memory(), open_memory()
    first = writer.add("Пароли в сейфе").id
    assert found(reader, "пароль") == ["Пароли в сейфе"]

    writer.delete(first)
    writer.add("Дело в паролях")
    assert found(reader, "пароль") == ["Дело в паролях"]
    assert found(reader, "пароль", project="other", user="kim") == []
