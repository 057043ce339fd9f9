"""The default on new words, other corpora, noise and unfamiliar speech.

Every model comes from ``dialect_hub.train`` with its default settings, in int8 on the CPU. Frames
and phones are kept in the work folder, so a second run only trains and scores.
"""

import functools
import wave

import common
import numpy as np
import pandas as pd
from scipy import signal
from sklearn.metrics import f1_score, roc_auc_score

import dialect_hub
from dialect_hub import Corpus
from dialect_hub.audio import SAMPLE_RATE, decode
from dialect_hub.systems.joining import join_matrix

PARTS = "other_words,same_words,other_corpora,vietnamese,noise,left_out,phones,confound,precision"
args = common.arguments(__doc__, parts=PARTS, folds="0,1,2,3")
FOLDS = args.folds.split(",")


def embedded(name, data=None, copies=False, precision="int8"):
    return common.embedded(args, name, data, copies=copies, precision=precision)


def with_phones(name):
    """An embedded set's rows, also transcribed."""
    source, folder = args.work / f"frames-{name}", args.work / f"phones-{name}"
    dialect_hub.transcribe(source, folder, "english", device="cpu", load=False)
    return Corpus.read(folder).rows


@functools.cache
def accents():
    """The pieces of both halves of each recording."""
    return embedded("halves", args.data / "accents/halves.csv", copies=True)


@functools.cache
def accent_model(fold=None, half=None):
    """Trained without one fold, and without one half of the paragraph."""
    rows = accents()
    return dialect_hub.train(rows[(rows["fold"] != fold) & (rows["half"] != half)])


def select(rows, fold, half=None):
    return rows[(rows["fold"] == fold) & ((rows["half"] == half) | (half is None))]


def decide(model, rows, by="speaker_id"):
    """A line for each row with speech, and for each value of ``by`` with all of its rows joined."""
    system, lines = model.system, []
    statistics = system.statistics(rows)
    for level, keys in (("row", rows["id"]), ("joined", rows[by])):
        joined = join_matrix(pd.factorize(keys)[0]) @ statistics
        probabilities = system.probabilities(joined)
        found = {
            "level": level,
            "truth": rows.loc[~keys.duplicated(), "dialect"].to_numpy(),
            "predicted": system.classes_[probabilities.argmax(axis=1)],
            "confidence": probabilities.max(axis=1),
            "novelty": system.novelty(joined),
            "unfamiliar": system.unfamiliar(joined),
        }
        lines.append(pd.DataFrame(found)[system.amounts(joined) > 0])
    return pd.concat(lines).assign(right=lambda table: table["truth"] == table["predicted"])


def macro_f1(decisions):
    return f1_score(decisions["truth"], decisions["predicted"], average="macro")


def show(title, decisions):
    """Each figure is for a row / a speaker."""
    levels = [part for _, part in pd.concat(decisions).groupby("level", sort=False)]
    figures = {
        "macro F1": macro_f1,
        "accuracy": lambda part: part["right"].mean(),
        "confidence": lambda part: part["confidence"].mean(),
        "unfamiliar": lambda part: part["unfamiliar"].mean(),
    }
    cells = [
        f"{name} {' / '.join(f'{figure(part):.3f}' for part in levels)}"
        for name, figure in figures.items()
    ]
    print(f"{title} (n = {len(levels[0])} / {len(levels[1])}): {', '.join(cells)}", flush=True)


def other_words():
    tests = [(fold, half) for fold in FOLDS for half in "01"]
    show("Other words", [decide(accent_model(*one), select(accents(), *one)) for one in tests])


def same_words():
    show("Same words", [decide(accent_model(fold), select(accents(), fold)) for fold in FOLDS])


def other_corpora():
    model = accent_model()
    for group, rows in embedded("other-corpora").groupby("dialect"):
        show(f"other-corpora, {group}", [decide(model, rows)])
    show("languages", [decide(model, embedded("languages"))])
    sounds = embedded("noise")
    heard = decide(model, sounds, by="audio").query("level == 'joined'")
    print(f"noise: {(~heard['unfamiliar']).sum()} of {sounds['audio'].nunique()} get a dialect")


def vietnamese(precision="int8"):
    name = "vietnamese" if precision == "int8" else f"vietnamese-{precision}"
    rows = embedded(name, args.data / "vietnamese", copies=True, precision=precision)
    decisions = [
        decide(dialect_hub.train(rows[rows["fold"] != fold]), test)
        for fold, test in rows.groupby("fold")
    ]
    show(f"vietnamese, {precision}", decisions)


def precision():
    vietnamese("int8")
    vietnamese("float32")


def left_out():
    """Three accents are left out in turn, and looked for among the speakers of fold 0."""
    rows = accents()
    for accent in sorted(set(rows["dialect"]))[::3]:
        model = dialect_hub.train(rows[(rows["fold"] != "0") & (rows["dialect"] != accent)])
        test = rows[(rows["fold"] == "0") | (rows["dialect"] == accent)]
        speakers = decide(model, test).query("level == 'joined'")
        is_new = speakers["truth"] == accent
        print(
            f"Without {accent}: {speakers['unfamiliar'][is_new].mean():.0%} of its speakers are "
            f"unfamiliar, AUC of novelty {roc_auc_score(is_new, speakers['novelty']):.2f}, "
            f"confidence {speakers['confidence'][is_new].mean():.2f} against "
            f"{speakers['confidence'][~is_new].mean():.2f} for known accents",
            flush=True,
        )


def phones():
    """Given transcriptions: the default, the same-text model, and the phones alone."""
    accents()
    rows = with_phones("halves")
    for system in ("auto", "same-text", "fusion"):
        data = rows.drop(columns="encoder_frames") if system == "fusion" else rows
        models = {
            fold: dialect_hub.train(data[data["fold"] != fold], system=system) for fold in FOLDS
        }
        title = f"Same words, {system}, reading {[m.system.columns_ for m in models.values()]}"
        show(title, [decide(model, select(data, fold)) for fold, model in models.items()])


# The test conditions share no code with the augmentation that training uses.
def samples_of(path):
    return np.concatenate(list(decode(str(path))))


def at_10_db(speech, noise):
    return speech + noise * speech.std() / (noise.std() * 10**0.5)


def white_noise(speech, random):
    return at_10_db(speech, random.normal(size=len(speech)))


def everyday_noise(speech, random):
    """Another clip of noise/ every five seconds, each 10 dB below the speech."""
    files = sorted((args.data / "noise").rglob("*.opus"))
    parts = np.array_split(speech, max(1, len(speech) // (5 * SAMPLE_RATE)))
    sounds = [np.resize(samples_of(random.choice(files)), len(part)) for part in parts]
    return at_10_db(speech, np.concatenate([one / (one.std() + 1e-9) for one in sounds]))


def room(speech, random):
    """A reverberation time of 0.6 s, with as much reverberant as direct sound."""
    time_s = np.arange(int(0.6 * SAMPLE_RATE)) / SAMPLE_RATE
    response = random.normal(size=len(time_s)) * np.exp(-6.9 * time_s / 0.6)
    response = np.r_[1, response / np.linalg.norm(response)]
    return signal.fftconvolve(speech, response)[: len(speech)]


def telephone(speech, random):
    """300 to 3,400 Hz, at 8 kHz in eight bits of mu-law."""
    band = signal.butter(6, [300, 3400], "band", fs=SAMPLE_RATE, output="sos")
    narrow = signal.resample_poly(signal.sosfilt(band, speech), 1, 2)
    codes = np.round(np.log1p(255 * abs(narrow) / abs(narrow).max()) / np.log(256) * 127) / 127
    return signal.resample_poly(np.sign(narrow) * np.expm1(codes * np.log(256)), 2, 1)


def own_equipment(speech, random):
    """A low-pass filter at 2.5 kHz, and brown noise at 10 dB."""
    dull = signal.sosfilt(signal.butter(4, 2500, fs=SAMPLE_RATE, output="sos"), speech)
    return at_10_db(dull, signal.lfilter([1], [1, -0.95], random.normal(size=len(speech))))


def altered(name, change, condition, copies=False):
    """The rows of halves.csv that meet a condition, from altered recordings."""
    table = pd.read_csv(args.data / "accents/halves.csv", dtype=str).query(condition)
    (folder := args.work / f"audio-{name}").mkdir(exist_ok=True)
    for seed, (speaker, file) in enumerate(
        table.groupby("speaker_id")["file_name"].first().items()
    ):
        if not (path := folder / f"{speaker}.wav").exists():
            sound = change(samples_of(args.data / "accents" / file), np.random.default_rng(seed))
            with wave.open(str(path), "wb") as out:
                out.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
                out.writeframes((sound * 30_000 / abs(sound).max()).astype("<i2").tobytes())
    paths = [str(folder / f"{speaker}.wav") for speaker in table["speaker_id"]]
    return embedded(name, table.assign(file_name=paths), copies)


def noise():
    tests = {"clean": select(accents(), "0")}
    for change in (white_noise, everyday_noise, room, telephone):
        tests[change.__name__] = altered(change.__name__, change, "fold == '0'")
    for name, rows in tests.items():
        halves = [decide(accent_model("0", half), select(rows, "0", half)) for half in "01"]
        show(f"Fold 0, other words, {name}", halves)
        show(f"Fold 0, same words, {name}", [decide(accent_model("0"), rows)])


def confound(accent="spanish"):
    """One accent's training speakers have their own equipment. Its test speakers do not."""
    accents()
    altered("equipment", own_equipment, f"fold != '0' and dialect == '{accent}'", copies=True)
    clean, marked = with_phones("halves"), with_phones("equipment")
    plain = clean[clean["fold"] != "0"]
    confounded = pd.concat([plain[plain["dialect"] != accent], marked], ignore_index=True)
    for system, unused in (("auto", ["phones", "phone_states"]), ("fusion", ["encoder_frames"])):
        for title, rows in (("alike", plain), ("confounded", confounded)):
            model = dialect_hub.train(rows.drop(columns=unused), system=system)
            decisions = decide(model, select(clean, "0"))
            show(f"{system} on {model.system.columns_[0]}, equipment {title}", [decisions])
            show(f"  only {accent}", [decisions[decisions["truth"] == accent]])


if __name__ == "__main__":
    for part in args.parts.split(","):
        globals()[part]()
