"""More of a speaker's speech must not give a worse answer."""

import numpy as np
import pandas as pd
import pytest
from test_systems import CASES, full_rows

from dialect_hub import evaluate, train
from dialect_hub.systems import make_system
from dialect_hub.systems.base import sum_rows


def interviews(speakers, rows, first, seed):
    """Dialects differ in how often they use common words. Rare words follow the speaker's topic."""
    random, lines = np.random.default_rng(seed), []
    for speaker in range(first, first + speakers):
        dialect, topic = speaker % 2, speaker % 2 if first == 0 else random.integers(2)
        common = random.choice(["xa", "ka"], (rows, 4), p=np.roll([0.7, 0.3], dialect))
        rare = random.integers(400, size=(rows, 2)) + 400 * topic
        for words, numbers in zip(common, rare, strict=True):
            said = [*words, *(f"w{number}" for number in numbers if random.random() < 0.15)]
            lines.append((f"s{speaker}", f"dialect{dialect}", " ".join(said)))
    return pd.DataFrame(lines, columns=["speaker_id", "dialect", "text"])


def test_the_rare_words_of_a_whole_interview_do_not_outweigh_the_common_ones():
    model = train(interviews(8, 400, 0, 0), system="ngram", settings={"unit": "words", "ngrams": 1})
    result = evaluate(model, interviews(16, 2000, 100, 1), join=[20])
    assert result["by_speaker"]["accuracy"] == 1 >= result["by_join"]["20"]["accuracy"] > 0.9


@pytest.mark.parametrize("case", [case for case in CASES if "prlm" not in CASES[case][0]])
def test_ever_more_of_the_same_speech_settles_on_one_answer(case):
    rows = full_rows(3, 0)
    system = make_system(*CASES[case]).fit(rows, rows["dialect"])
    said = sum_rows(system.statistics(full_rows(3, 1)[:8]))
    long, longer = (system.scores(said * times)[0] for times in (500, 50_000))
    np.testing.assert_allclose(longer - longer.mean(), long - long.mean(), rtol=0.02, atol=0.02)
    assert long.argmax() == 0
