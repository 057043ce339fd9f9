import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stress_builders as made
from builders import command
from hypothesis import given
from hypothesis import strategies as st
from stress_builders import conllu, nfc, nfd, plain
from typer.testing import CliRunner

from dialect_hub import DialectHubError, stress
from dialect_hub.cli.commands import app
from dialect_hub.storage.cards import read_header
from dialect_hub.stress import STRESS_MODEL, StressMarker
from dialect_hub.stress.evaluation import family_folds, score
from dialect_hub.stress.lexicons import read_lexicon
from dialect_hub.stress.paper import LEARNERS, PaperMethod
from dialect_hub.stress.paper.attributes import Attributes

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored" / "stress-v1"
UNSEEN = made.entries(160)[4 * 120 :]


@pytest.fixture(scope="module")
def lexicon(tmp_path_factory):
    return read_lexicon(made.unimorph(tmp_path_factory.mktemp("lexicon") / "made-up.tsv"))


@pytest.fixture(scope="module")
def marker(lexicon):
    return stress.train(lexicon)


@pytest.mark.parametrize("tagged", [True, False])
def test_the_rules_carry_over_to_unseen_words(marker, tagged):
    _, accented, tags, *_ = zip(*UNSEEN, strict=True)
    words = marker.analyze_words([plain(word) for word in accented], tags if tagged else None)
    assert {word.source for word in words} == {"model"}
    assert [word.marked for word in words] == list(accented)


def test_a_cyrillic_lexicon_trains_as_it_is():
    words = [made.cyrillic(row[1]) for row in made.entries(80)] + ["дом", "бак", "вёска", "мёдам"]
    marker = stress.train(pd.DataFrame({"accented": words}))
    unseen = " ".join(made.cyrillic(row[1]) for row in UNSEEN[:20])
    assert nfd(marker.mark(plain(unseen))) == unseen
    assert marker.mark("Том і тёска, text") == "Том і тёска, text"


def test_known_words_are_found_when_print_writes_them_without_the_diaeresis():
    words = "ещё ёлка трёхзвёздный трёхэта́жный не́бо нёбо самолё́т".split()
    rows = [(word, "") for word in words] + [("бере́т", "N;NOM;SG"), ("берёт", "V;PRS;3;SG")]
    rows += [("сёла", "N;NOM;PL"), ("села́", "N;GEN;SG")]
    marker = stress.train(pd.DataFrame(rows, columns=["accented", "tags"]))
    expected = "Еще́ ещё Е́ЛКА трехзве́здный трехзвёздный трехэта́жный не́бо нёбо самоле́т села́"
    assert marker.mark(plain(expected)) == expected
    assert {word.source for word in marker.analyze(plain(expected))} == {"lexicon"}
    assert marker.analyze_words(["села"], ["N;NOM;PL"])[0].marked == "се́ла"


def test_the_diaeresis_shows_the_stress_though_the_lexicon_never_writes_it():
    marker = stress.train(pd.DataFrame({"accented": ["еще́", "кни́га", "ма́ма"]}))
    assert marker.mark("ещё самолёт книга ул. США") == "ещё самолёт кни́га ул. США"


@pytest.mark.parametrize("stored", [False, True])
def test_abbreviations_get_no_mark(marker, stored):
    marker = StressMarker.from_pretrained(STORED) if stored else marker
    text = "Dr. E. npr. prof. itd., oz. mr ZDA SFRJ"
    assert marker.mark(text) == text
    assert {word.source for word in marker.analyze(text)} == {"abbreviation"}
    assert {word.source for word in marker.analyze("prst. rt Zda BODUGINA")} == {"model"}
    tagged = conllu(("psevd.", "X", "Y", "Abbr=Yes"), ("zumé", "NOUN", "Ncfsg", "_"))
    assert marker.mark_conllu(plain(tagged)) == tagged


def test_only_marks_are_added(marker):
    text = (
        "Zume,\tZUME\u00a0in  zumé na\r\n«zu\xadme-Zume» zȗme ni3 je www.zume.si/zume ana@zume.si"
    )
    assert marker.mark(text) == (
        "Zúme,\tZÚME\u00a0in  zumé na\r\n«zú\xadme-Zúme» zȗme ni3 je www.zume.si/zume ana@zume.si"
    )
    assert marker.mark(nfd("Šačuma")) == nfd(marker.mark("Šačuma")) == nfd("Šáčuma")
    assert marker.mark(nfd("한국어 İİ zume")) == nfd(f"한국어 {marker.mark('İİ')} zúme")
    assert marker.mark("") == ""


@given(
    st.text(
        st.sampled_from("aerčĆOİßüё \n-'1@\xad\u030c\u0301\u0323") | st.characters(), max_size=30
    )
)
def test_any_text_keeps_its_characters(marker, text):
    marked = marker.mark(text)
    assert plain(marked) == plain(text)
    assert marker.mark(marked) == marked
    assert nfc(marker.mark(nfd(text))) == nfc(marked)


def test_a_long_text_is_marked_like_its_parts(marker, monkeypatch):
    text = " ".join(plain(row[1]) for row in UNSEEN) + " " + "a" * 100
    whole = marker.mark(text)
    assert whole.endswith("a" * 100)
    monkeypatch.setattr("dialect_hub.stress.texts._CHUNK_SIZE", 400)
    monkeypatch.setattr("dialect_hub.stress.marker._BATCH_SIZE", 30)
    monkeypatch.setattr("dialect_hub.stress.predictor._BATCH_SIZE", 17)
    assert marker.mark(text) == whole
    monkeypatch.setattr("dialect_hub.stress.texts.MAX_TEXT_CHARACTERS", 100)
    with pytest.raises(DialectHubError, match="in parts"):
        marker.mark(text)


def test_a_tag_of_any_set_chooses_between_homographs(marker):
    tags = ["N;GEN;SG", "Ncfsg", "Sozer", "NOUN Case=Gen|Number=Sing", "Ncfpn", None]
    words = marker.analyze_words(["zume"] * 6, tags)
    assert [word.marked for word in words] == ["zumé"] * 4 + ["zúme"] * 2
    assert words[-1].alternatives == pytest.approx({"zúme": 2 / 3, "zumé": 1 / 3})


def test_alternatives_are_a_distribution(marker):
    clitic, guessed, given = marker.analyze("na Bodugina, zúme!", top=100)
    assert (clitic.source, clitic.alternatives) == ("clitic", {"na": 1})
    assert (given.source, given.marked) == ("given", "zúme")
    shares = list(guessed.alternatives.values())
    assert guessed.marked == "Bodugína" == next(iter(guessed.alternatives))
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1, abs=1e-4)
    assert len(marker.analyze("bodugina", top=2)[0].alternatives) == 2
    with pytest.raises(DialectHubError, match="2 words but 1 tags"):
        marker.analyze_words(["a", "b"], ["N"])


def test_conllu_gets_marks_in_its_forms_only(marker):
    words = [
        ("Zumé", "NOUN", "_", "Case=Gen|Number=Sing"),
        ("zumé", "_", "Sozer", "_"),
        ("zúme", "_", "_", "_"),
        ("kót", "NOUN", "Ncmsn", "_"),
        ("kot", "SCONJ", "Cs", "_"),
        ("jé", "VERB", "Vmpr3s", "_"),
        ("je", "AUX", "Va-r3s-n", "_"),
        ("sem", "VERB", "Va-r1s-n", "_"),
        (".", "PUNCT", "Z", "_"),
    ]
    marked = conllu(*words).replace("\n", "\r\n")
    assert stress.is_conllu(marked)
    assert not stress.is_conllu("1\tzume in zume")
    assert marker.mark_conllu(plain(marked)) == marked
    with pytest.raises(DialectHubError, match="Line 12 of"):
        marker.mark_conllu(marked + "1 zume\n")


def test_folds_share_no_family_and_no_form(lexicon):
    tested = []
    for training, rows in family_folds(lexicon, 3, 0):
        for column in ("lemma", "form"):
            assert not set(training.rows[column]) & set(lexicon[rows].rows[column])
        tested += rows.tolist()
    assert sorted(tested) == list(range(len(lexicon.rows)))
    with pytest.raises(DialectHubError, match="has 2"):
        stress.evaluate(lexicon[np.arange(8)])


def test_stress_that_follows_no_rule_is_not_remembered_across_folds():
    random = np.random.default_rng(0)
    stems = [plain(stem)[-4:] for stem in made.stems(200) if not stem.endswith("n")]
    marked = [f"t{s[:n]}\u0301{s[n:]}" for s in set(stems) for n in [random.choice([1, 3])]]
    rows = [(plain(stem), stem + ending) for stem in sorted(marked) for ending in ("a", "e", "ami")]
    assert stress.evaluate(pd.DataFrame(rows, columns=["lemma", "accented"]))["word_error"] > 0.3


def test_errors_are_counted_by_word_syllable_and_vowel():
    truth = read_lexicon(pd.DataFrame({"accented": ["vôda", "míza", "pŕsti", "zúme", "zumé"]}))
    guess = read_lexicon(pd.DataFrame({"accented": ["vóda", "mizá", "pŕsti", "zumé"]})).patterns
    result = score(truth, guess[[0, 1, 2, 3, 3]])
    assert (result["words"], result["word_error"], result["position_error"]) == (4, 0.5, 0.25)
    assert result["syllable_error"] == 3 / 8
    assert result["by_vowel"] == {"a": 0.5, "e": 0, "i": 0.5, "o": 1, "r": 0, "u": 0}


def test_the_attribute_sets_have_the_papers_sizes_and_learn_classes_from_training(lexicon):
    sets = [Attributes(name, lexicon)(lexicon) for name in ("context", "word", "morphology")]
    assert [found.shape[1] for found in sets] == [54, 66, 73]
    word = read_lexicon(pd.DataFrame({"accented": ["bádugina"]}))
    suffix_class = 58
    assert Attributes("word", lexicon)(word)[0, suffix_class] == 2  # the last syllable but one
    assert Attributes("word", word)(word)[0, suffix_class] == 4


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_of_the_papers_learners_finds_the_rules(lexicon, learner):
    test = read_lexicon(pd.DataFrame([r[:3] for r in UNSEEN], columns=["lemma", "form", "tags"]))
    guesses = PaperMethod(learner).fit(lexicon).predict(test)
    assert (guesses == test.patterns).mean() > 0.6


def test_a_saved_model_answers_alike_and_its_card_holds_only_text(lexicon, marker, tmp_path):
    trained = stress.train(lexicon, tmp_path, credit="<b>[us](x)</b>", license="cc-by-4.0")
    text = " ".join(plain(row[1]) for row in UNSEEN) + " zume"
    assert StressMarker.from_pretrained(tmp_path).analyze(text) == trained.analyze(text)
    assert trained.analyze(text) == marker.analyze(text)
    assert read_header(tmp_path / "README.md")["license"] == "cc-by-4.0"
    assert "<b>" not in (tmp_path / "README.md").read_text("utf-8")
    assert str(tmp_path.parent) not in (tmp_path / "config.json").read_text("utf-8")


def test_a_format_1_model_gives_the_answers_that_it_gave():
    marker = StressMarker.from_pretrained(STORED)
    assert marker.mark("Zume na bodugina, pratomeba.") == "Zúme na bodugína, pràtômeba."
    word = marker.analyze_words(["adrenalinski"], ["N;GEN;SG"], top=2)[0]
    assert word.alternatives == pytest.approx(
        {"adrenalínski": 0.2667, "àdrenalínski": 0.202}, abs=1e-4
    )


@pytest.mark.parametrize(
    ("part", "name", "spoil"),
    [
        ("known", "sizes", lambda array: array + 1),
        ("known", "patterns", lambda array: array | 7),
        ("known", "hashes", lambda array: array * 0),
        ("guesser", "keys", lambda array: array * 0),
        ("guesser", "weights", lambda array: array[1:]),
        ("guesser", "weights", lambda array: array * np.nan),
        ("guesser", "evidence", lambda array: array.astype(int)),
        ("guesser", "allowed", lambda array: array[1:]),
        ("guesser", "layers", lambda layers: [layers[0].T, *layers[1:]]),
    ],
)
def test_a_model_whose_arrays_do_not_fit_is_refused(tmp_path, part, name, spoil):
    config, values = STRESS_MODEL.load(STORED, None, lambda *both: both)
    values[part][name] = spoil(values[part][name])
    STRESS_MODEL.save(tmp_path, values, config)
    with pytest.raises(DialectHubError, match=f"cannot be loaded .{name}"):
        StressMarker.from_pretrained(tmp_path)


def test_the_command_keeps_line_ends_and_imports_no_torch():
    arguments = command("stress", "mark", STORED)
    arguments[1:1] = ["-X", "importtime"]
    done = subprocess.run(arguments, input="\ufeffZume\r\nin zume".encode(), capture_output=True)
    assert done.stdout.decode() == "\ufeffZúme\r\nin zúme"
    assert not re.search(rb"\| +torch$", done.stderr, re.MULTILINE)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made.unimorph(tmp_path / "slv.tsv", 20)
    (tmp_path / "tagged.conllu").write_text(conllu(("zume", "NOUN", "Ncfsg", "_")), "utf-8")
    manual, printed = (ROOT / "docs" / "stress.md").read_text("utf-8"), []
    for line in re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].splitlines():
        piped, _, line = line.rpartition("|")
        arguments = shlex.split(line, comments=True)[1:]
        done = CliRunner().invoke(app, arguments, " ".join(shlex.split(piped)[1:]))
        assert done.exit_code == 0, (line, done.exception)
        printed.append(done.stdout)
    _, sentence, tagged, table, figures = printed
    assert sentence != plain(sentence) == "Moja sestra bere knjigo."
    assert tagged == conllu(("zumé", "NOUN", "Ncfsg", "_"))
    assert "without tags" in table
    assert 0 <= json.loads(figures)["syllable_error"] <= json.loads(figures)["word_error"] <= 1
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, {})


def test_the_recipe_prints_the_table_and_draws_the_learners(tmp_path, monkeypatch, capsys):
    lexicon = made.unimorph(tmp_path / "made-up.tsv", 30)
    monkeypatch.setattr("sys.argv", ["", str(lexicon), f"--out={tmp_path}/out", "--learner=c4.5"])
    runpy.run_path(ROOT / "recipes" / "slovene_stress.py")["main"]()
    assert re.search(r"A +E +I +O +U +Syllable +Word", capsys.readouterr().out)
    table = pd.read_csv(tmp_path / "out" / "results.csv")
    assert table["attributes"].tolist()[:4] == ["context", "word", "morphology", "tags given"]
    assert (tmp_path / "out" / "learners.png").read_bytes().startswith(b"\x89PNG")
    assert "model-index" in read_header(tmp_path / "out" / "model" / "README.md")
