import re
import zipfile

import datasets
import pandas as pd
import pytest
from stress_builders import entries, nfd, plain, sloleks, unimorph, write_rows

from dialect_hub import DialectHubError
from dialect_hub.stress import load_lexicon
from dialect_hub.stress.language import load_language
from dialect_hub.stress.lexicons import read_lexicon
from dialect_hub.stress.tags import parse_tag

ROWS = entries(6)
UNIMORPH = "".join("\t".join(row[:3]) + "\n" for row in ROWS)


def read_words(*words, **options):
    return read_lexicon(pd.DataFrame({"accented": words}), **options)


def test_a_lexicon_is_a_dataset_that_reads_back_the_same(tmp_path):
    dataset = load_lexicon(unimorph(tmp_path / "slv", 6, []))
    assert isinstance(dataset, datasets.Dataset)
    lemma, accented, tags = ROWS[0][:3]
    assert dataset[0] == {
        "lemma": lemma,
        "form": plain(accented),
        "accented": accented,
        "tags": tags,
        "family": 0,
    }
    assert load_lexicon(dataset).to_list() == dataset.to_list()
    dataset.to_parquet(tmp_path / "saved.parquet")
    assert load_lexicon(tmp_path / "saved.parquet").to_list() == dataset.to_list()


@pytest.mark.parametrize(
    "content",
    [
        nfd(UNIMORPH).encode(),
        UNIMORPH.upper().encode(),
        UNIMORPH.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        UNIMORPH.encode("utf-16"),
        UNIMORPH.replace("\n", "\tchecked\n").encode(),
        UNIMORPH.replace("\t", ",").encode(),
        UNIMORPH.replace("\t", ";").encode(),
        UNIMORPH.replace("\t", "  ").encode(),
        UNIMORPH.replace("\t", " \t ").replace("\n", "\t\n").encode(),
        f"My lexicon, second draft, with many more words\n\n{UNIMORPH}".encode(),
        f"Lexicon\t\t\nLemma\tForm\tTags\n{UNIMORPH}".encode(),
        "".join(f'"{row[2]}";{row[1]};{row[0]}\n' for row in ROWS).encode(),
    ],
    ids=range(12),
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, content):
    (tmp_path / "saved.txt").write_bytes(content)
    clean = read_lexicon(unimorph(tmp_path / "clean.tsv", 6, []))
    pd.testing.assert_frame_equal(read_lexicon(tmp_path / "saved.txt").rows, clean.rows)


@pytest.mark.parametrize("column", [3, 4], ids=["English", "Slovene"])
def test_multext_tags_are_read_in_either_alphabet(tmp_path, column):
    rows = [
        (plain(row[1]), "=" if plain(row[1]) == row[0] else row[0], row[column], row[1])
        for row in ROWS
    ]
    lexicon = read_lexicon(write_rows(tmp_path / "wfl.txt", [*rows, ("ena", "=", "Ncfsn", "dvé")]))
    assert lexicon.rows[["lemma", "accented"]].to_numpy().tolist() == [list(r[:2]) for r in ROWS]
    assert parse_tag(lexicon.rows["tags"][1]) == parse_tag("N;FEM;GEN;SG")
    assert lexicon.left_out == {"the accented form spells another word": 1}


@pytest.mark.parametrize(
    ("english", "slovene", "says"),
    [
        ("Sg", "Dr", {"pos": "adposition", "case": "genitive"}),
        ("Xf", "Nj", {"pos": "other"}),
        ("Rgc", "Rsr", {"pos": "adverb", "degree": "comparative"}),
        ("Va-c", "Gp-g", {"pos": "auxiliary", "form": "conditional"}),
        ("Px---d--y", "Zp---d--k", {"pos": "pronoun", "case": "dative"}),
    ],
)
def test_the_whole_tag_tells_its_alphabet(english, slovene, says):
    assert parse_tag(english) == parse_tag(slovene) == says


def test_a_word_list_has_families_by_stem(tmp_path):
    lexicon = read_lexicon(write_rows(tmp_path / "words.txt", [row[1:2] for row in ROWS]))
    assert lexicon.families.tolist() == [number // 4 for number in range(len(ROWS))]
    assert not lexicon.tags.any()


def test_sloleks_keeps_checked_dynamic_accents(tmp_path):
    checked = [("zuma", ["zúme", "zumé"], "Sozer"), ("zuma", [], "Sozed")]
    with zipfile.ZipFile(path := tmp_path / "Sloleks.3.0.zip", "w") as archive:
        archive.writestr("Sloleks/a.xml", sloleks(checked))
        archive.writestr("Sloleks/b.xml", sloleks([("bala", ["bála"], "Sozei")], "AUTOMATIC"))
        archive.writestr("__MACOSX/._a.xml", b"\0\5")
    lexicon = read_lexicon(path)
    assert lexicon.rows["accented"].tolist() == ["zúme", "zumé"]
    assert sorted(lexicon.left_out.values()) == [1, 1]
    assert load_lexicon(path, unchecked=True)["accented"][:] == ["zúme", "zumé", "bála"]
    (tmp_path / "a.xml").write_text(sloleks(checked), "utf-8")
    assert read_lexicon(tmp_path).rows.equals(lexicon.rows)


def test_every_dropped_row_is_counted_and_reported(caplog):
    bad = ["bi písal", "voda", "3ká", "ŕama", "bála", "ká" * 30, "b", "bȃla", ""]
    lexicon = read_words(*(row[1] for row in ROWS), "bála", "pŕst", "ćúk", "na", *bad)
    assert lexicon.rows["form"].tolist()[-4:] == ["bala", "prst", "ćuk", "na"]
    assert list(lexicon.left_out.values()) == [1] * len(bad)
    assert "no stress mark: 1 (first, row 30: 'voda')" in caplog.text


def test_degrees_of_comparison_are_one_family():
    lemmas = ["temen", "temnejši", "najtemnejši", "lep", "lepši", "dober", "najboljši", "najem"]
    rows = pd.DataFrame({"lemma": lemmas, "accented": [f"á{lemma}" for lemma in lemmas]})
    assert read_lexicon(rows).families.tolist() == [0, 0, 0, 1, 1, 2, 2, 3]


def test_cyrillic_letters_are_not_taken_for_marks():
    lexicon = read_words(*map(nfd, ["ма́йка", "во́ўка", "вёска", "дом", "сям’я́", "вада"]))
    assert lexicon.rows["form"].tolist() == ["майка", "воўка", "вёска", "дом", "сям'я"]
    assert lexicon.left_out == {"no stress mark": 1}
    assert read_words("объе́кт").words.counts.tolist() == [2]
    assert read_words("въ́зел").words.counts.tolist() == [2]


@pytest.mark.parametrize("sign", "'`+’ˈ")
@pytest.mark.parametrize("notation", [r"\1{}", r"{}\1"], ids=["after", "before"])
@pytest.mark.parametrize("words", ["вода́ кни́га У́тро поэ́т въ́зел сім'я́", "vodá míza pŕst úho"])
def test_stress_may_be_a_sign_beside_the_vowel(tmp_path, words, notation, sign):
    rows = [
        (re.sub("(.)\u0301", notation.format(sign), nfd(word)), plain(word), "N;NOM;SG")
        for word in words.split()
    ]
    lexicon = read_lexicon(write_rows(tmp_path / "signs.tsv", rows))
    assert lexicon.rows["accented"].tolist() == words.lower().split()


def test_a_backtick_beside_another_sign_is_a_secondary_stress():
    found = read_words("вода'", "кни'га", "а`виаба'за").rows["accented"]
    assert found.tolist() == ["вода́", "кни́га", "а̀виаба́за"]


def test_slashes_divide_morphemes_but_variants_are_not_joined():
    lexicon = read_words("pod/pís/a", "míz/a", "vôda/vodá")
    assert lexicon.rows["accented"].tolist() == ["podpísa", "míza"]
    assert lexicon.left_out == {"a character that is no letter ('/')": 1}


def test_a_ragged_row_is_left_out_and_named(tmp_path, caplog):
    (tmp_path / "wide.tsv").write_text(f"{UNIMORPH}a\tá\tN\tb\n", "utf-8")
    assert len(read_lexicon(tmp_path / "wide.tsv").rows) == len(ROWS)
    assert "too many cells (first, row 25): 1" in caplog.text


def test_another_language_is_a_file(tmp_path):
    (path := tmp_path / "greek.toml").write_text(
        'name = "greek"\nvowels = "αεηιουω"\nmarks = ["\\u0301"]\n', "utf-8"
    )
    with pytest.raises(DialectHubError, match="as the language"):
        read_words("νερό", "γάλα")
    assert read_words("νερό", "γάλα", language=path).patterns.tolist() == [8, 1]
    path.write_text('name = "x"\nvowels = "a"\nmarks = ["\\u0301"]\nvowles = "e"\n')
    with pytest.raises(DialectHubError, match="vowles"):
        load_language(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.tsv", b"\n\n", "is empty"),
        ("plain.txt", b"voda\nmiza\n", "no stress mark: 2"),
        ("old.txt", "čáša\n".encode("cp1250"), "Save it as UTF-8"),
        ("tonemic.txt", "mȃti\nvóda\n".encode(), "tonemic"),
        ("wide.tsv", (UNIMORPH + "a\tá\tN\tb\n" * 3).encode(), "Row 25 of"),
        ("caret.txt", b"vo^da\nmi^za\n", r"no letter \('\^'\)"),
        ("onset.txt", "'вода\nру'ка\n'книга\n".encode(), 'mark stress with "\'"'),
        ("cut.xml", b"<lexicon><entry>", "damaged"),
        ("other.xml", b"<html/>", "no Sloleks 3 entries"),
        ("cut.zip", b"PK", "damaged"),
        ("names.csv", b"lemma,tags\nvoda,N\n", "no column named 'accented'"),
    ],
)
def test_a_bad_lexicon_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DialectHubError, match=message) as caught:
        read_lexicon(tmp_path / name)
    assert name in str(caught.value)
