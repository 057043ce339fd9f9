"""Small corpora in the layouts that the real ones ship in."""

import hashlib
import itertools
import uuid
import zlib

import numpy as np
from builders import dialect_sound, write_audio

REGIONS = {"Bern": ("BE", "3000", "Low"), "Zürich": ("ZH", "8400", "High")}


def clip(path, sound="Low", seconds=0.6):
    codec = {".flac": "flac", ".mp3": "libmp3lame"}.get(path.suffix)
    seed = zlib.crc32("/".join(path.parts[-2:]).encode())
    return write_audio(path, dialect_sound(sound, seconds, seed), codec=codec)


def tsv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [header.split(), *rows]
    path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")


def _name(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def stt4sg(folder, clips=2):
    """Two regions of five speakers. The code 5000 is in both, and Zürich has a speaker from AG."""
    tables = {"train_balanced": [], "train_all": [], "valid": [], "test": []}
    for (region, (canton, code, sound)), n in itertools.product(REGIONS.items(), range(5)):
        speaker = uuid.uuid5(uuid.NAMESPACE_OID, f"{region}{n}")
        table = ["train_balanced"] * 3 + ["valid", "test"]
        home, suffix = ("clips__test", "mp3") if n == 4 else ("clips__train_valid-001", "flac")
        for k in range(clips + (n == 0)):
            path = f"{speaker}/{_name(k)}.{suffix}"
            clip(folder / home / path, sound)
            place = ("AG", "5000") if n == 1 else (canton, code)
            row = [
                path,
                0.6,
                '"Satz ohne Ende',
                "news",
                speaker,
                region,
                *place,
                "thirties",
                "male",
            ]
            for name in {
                table[n] if k < clips else "train_all",
                "train_all" if n < 3 else table[n],
            }:
                tables[name].append(row)
    for name, rows in tables.items():
        header = (
            "path duration sentence sentence_source client_id dialect_region "
            "canton zipcode age gender"
        )
        tsv(folder / f"{name}.tsv", header, rows)
    return folder


def sds200(folder, home="export_20211220_clips-001", export=True, clips=2):
    """Speakers with a known, an ambiguous, an unknown and no postal code, and one invalid clip."""
    places = [("3000", "BE"), ("8400", "ZH"), ("5000", "AG"), ("3600", "BE"), ("", "")]
    rows = []
    for (n, (code, canton)), k in itertools.product(enumerate(places), range(clips)):
        path = f"{uuid.UUID(int=n + 50)}/{_name(k)}.mp3"
        clip(folder / home / path, "High" if canton == "ZH" else "Low")
        valid = "False" if (n, k) == (0, 0) else ["True", ""][k % 2]
        code_text = code if export or not code else f"{code}.0"
        rows.append(
            [
                len(rows),
                path,
                "Satz",
                valid,
                uuid.UUID(int=n),
                code_text,
                canton,
                "fourties",
                "female",
            ]
        )
    header = "clip_id clip_path sentence clip_is_valid client_id zipcode canton age gender"
    if export:
        tsv(folder / "export_20211220.tsv", header, rows)
    parts = {
        "train": rows[: 3 * clips],
        "train_clean": rows[1:2],
        "valid": rows[3 * clips : 4 * clips],
        "test": rows[4 * clips :],
    }
    for name, part in parts.items():
        tsv(folder / "splits" / f"{name}.tsv", header, part)
    return folder


def sphere(path, channels, coding="ulaw"):
    """An 8 kHz mu-law NIST SPHERE file of samples at 16 kHz, of shape (channels, samples)."""
    samples = np.clip(np.asarray(channels)[:, ::2].T, -1, 1)
    magnitude = np.minimum(np.log1p(255 * np.abs(samples)) / np.log(256) * 128, 127).astype(
        np.uint8
    )
    fields = [
        "NIST_1A\n   1024",
        f"channel_count -i {samples.shape[1]}",
        f"sample_count -i {len(samples)}",
        "sample_rate -i 8000",
        "sample_n_bytes -i 1",
        f"sample_coding -s{len(coding)} {coding}",
        "end_head\n",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    codes = ~(magnitude | (samples < 0).astype(np.uint8) << 7)
    path.write_bytes("\n".join(fields).encode().ljust(1024) + codes.tobytes())


def callfriend(folder, calls=1, seconds=1):
    numbers = itertools.count(1000)
    for (corpus, sound), split in itertools.product(
        {"cf_eng_n": "High", "cf_eng_s": "Low"}.items(), ["train", "devtest", "evltest"]
    ):
        for _ in range(calls):
            number = next(numbers)
            sides = [dialect_sound(sound, seconds, next(numbers)) for _ in range(2)]
            sphere(folder / corpus / "data" / split / f"en_{number}.sph", sides)
    return folder


def archimob(folder):
    """Two interviews. As in the real corpus, the second points to the first one's informant."""
    (folder / "meta").mkdir(parents=True)
    (folder / "meta/person_file.xml").write_text("<TEI/>")
    (folder / "meta/Metadata.txt").write_text(
        "DocID\tSpeakerID\tYear of birth\tSex\tDialect area\tTranscriptor\tTool\t"
        "Transcription phase\n"
        "1001\tA1001\t1920\tf\tBE (Bern)\tP\tFOLKER\t1\n"
        "1002\tB1002\t1921\tm\tBS (Basel)\tQ\tFOLKER\t2"
    )
    for name in ("1001_1", "1001_2", "1002"):
        (folder / f"{name}.xml").write_text(
            '<TEI xmlns="http://www.tei-c.org/ns/1.0"><u who="interviewer"><w>und</w></u>'
            '<u who="person_db#A1001"><w>ja</w><gap>...</gap><unclear><w>gsi</w></unclear></u>'
            "</TEI>"
        )
    return folder
