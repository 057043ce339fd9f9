"""Made-up lexicons whose stress follows rules, in each of the layouts that are read."""

import random
import unicodedata

ACUTE, GRAVE, CIRCUMFLEX = "\u0301", "\u0300", "\u0302"
CASES = (
    ("a", "N;NOM;SG", "Ncfsn", "Sozei"),
    ("e", "N;GEN;SG", "Ncfsg", "Sozer"),
    ("o", "N;ACC;SG", "Ncfsa", "Sozet"),
    ("ami", "N;INS;PL", "Ncfpi", "Sozmo"),
)
TO_CYRILLIC = str.maketrans("abcčdegiklmnoprsštuvz" + CIRCUMFLEX, "абцчдегиклмнопрсштувз" + ACUTE)


def nfc(text):
    return unicodedata.normalize("NFC", text)


def nfd(text):
    return unicodedata.normalize("NFD", text)


def plain(text):
    """The text without Slovene's three stress marks."""
    return nfc(nfd(text).translate(dict.fromkeys(map(ord, ACUTE + GRAVE + CIRCUMFLEX))))


def stems(count, seed=0):
    """The suffix -in takes the stress. Otherwise the first vowel does, and an o is then open.

    The prefix pra- has a short stress of its own.
    """
    draw, found = random.Random(seed), {}
    while len(found) < count:
        first, vowel, middle, second, last = map(
            draw.choice, ("bdgkmštz", "aeiou", "bčdgmt", "aeou", "bdgmz")
        )
        suffixed = draw.random() < 0.4
        mark = "" if suffixed else CIRCUMFLEX if vowel == "o" else ACUTE
        stem = "prà" * (draw.random() < 0.2) + first + vowel + mark + middle + second + last
        found[nfc(stem + "ín" * suffixed)] = None
    return list(found)


def entries(count=120, seed=0):
    """Rows of lemma, accented form, and its UniMorph, English and Slovene tags."""
    return [
        (plain(stem) + "a", stem + ending, *tags)
        for stem in stems(count, seed)
        for ending, *tags in CASES
    ]


HOMOGRAPHS = [
    ("zuma", "zúme", "N;NOM;PL"),
    ("zuma", "zúme", "N;ACC;PL"),
    ("zuma", "zumé", "N;GEN;SG"),
    ("kot", "kót", "N;NOM;SG"),
    ("jesti", "jé", "V;IND;PRS;3;SG"),
]


def write_rows(path, rows, separator="\t"):
    path.write_text("".join(separator.join(row) + "\n" for row in rows), "utf-8")
    return path


def unimorph(path, count=120, extra=HOMOGRAPHS):
    return write_rows(path, [*(row[:3] for row in entries(count)), *extra])


def cyrillic(text):
    """The same word in Cyrillic letters, where every primary stress is an acute."""
    return nfd(text).replace("c\u030c", "č").replace("s\u030c", "š").translate(TO_CYRILLIC)


def sloleks(rows, status="MANUAL"):
    """XML for rows of lemma, accentuations and tag. Each form also has a tonemic accentuation."""
    forms = {}
    for lemma, spellings, tag in rows:
        dynamic = "".join(f"<accentuation><form>{s}</form></accentuation>" for s in spellings)
        forms.setdefault(lemma, []).append(
            f'<wordForm><msd language="sl" system="JOS">{tag}</msd><formRepresentations>'
            f"<orthographyList><orthography><form>{lemma}</form></orthography></orthographyList>"
            f'<accentuationList type="dynamic">{dynamic}</accentuationList>'
            '<accentuationList type="tonemic"><accentuation><form>ȃ</form></accentuation>'
            "</accentuationList></formRepresentations></wordForm>"
        )
    body = "".join(
        f"<entry><head><status>{status}</status><headword><lemma>{lemma}</lemma></headword></head>"
        f"<body><wordFormList>{''.join(found)}</wordFormList></body></entry>\n"
        for lemma, found in forms.items()
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<lexicon>\n{body}</lexicon>\n'


def conllu(*words):
    """A sentence of form, UPOS, XPOS and FEATS."""
    lines = [
        "\t".join([str(number), form, "_", upos, xpos, feats, "0", "dep", "_", "_"])
        for number, (form, upos, xpos, feats) in enumerate(words, 1)
    ]
    return "# text = zume\n" + "\n".join(lines) + "\n\n"
