import itertools

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.datasets.annotation import from_labels
from crfrepair.detection.decoding import decode_labels
from crfrepair.detection.labels import LABELS, LEGAL_TRANSITIONS, STATES, remove_type
from crfrepair.detection.model import load_model
from crfrepair.detection.packed_sequences import PackedSequences
from crfrepair.training.crf import CrfSettings, build_sequences, choose_features
from crfrepair.training.examples import encode_utterances
from tests.fixtures.synthetic_corpus import build_features, generate_corpus, get_vocabulary, tokenize


def test_decoder_agrees_with_crfsuite(tmp_path, monkeypatch):
    # CRFsuite allows every label sequence.
    monkeypatch.setattr("crfrepair.detection.crf.LEGAL_TRANSITIONS", np.ones_like(LEGAL_TRANSITIONS))
    monkeypatch.setattr("crfrepair.detection.crf._EDGE_MESSAGES", np.ones(2 * len(STATES), np.float32))
    corpus, settings = generate_corpus(), CrfSettings(passes=15, l2=0.3)
    blocks = list(encode_utterances(corpus[::2], get_vocabulary()))
    features, trainer = choose_features(blocks, settings), pycrfsuite.Trainer("l2sgd", verbose=False)
    trainer.set_params(settings.to_crfsuite_params())
    for items, states in build_sequences(blocks, features):
        trainer.append(items, states)
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))
    crf = features.export_crf(tagger, 10**6)

    (unseen,) = encode_utterances(corpus[1::2], get_vocabulary())
    actual = crf.compute_marginals(crf.compute_scores(unseen.feature_table), unseen.feature_table.turn_bounds)
    expected = []
    for items, _ in build_sequences([unseen], features):
        tagger.set(items)
        trained_states = tagger.labels()
        expected += [
            [tagger.marginal(state, index) if state in trained_states else 0 for state in STATES]
            for index in range(len(items))
        ]
    assert np.abs(actual - expected).max(axis=1).mean() < 0.01  # The exported weights are quantised.
    assert (actual.argmax(axis=1) == np.argmax(expected, axis=1)).mean() > 0.98
    assert (actual.argmax(axis=1) > 0).mean() > 0.05


def test_marginals_are_the_sum_over_legal_sequences():
    crf, scores = load_model("en").crf, np.random.default_rng(0).normal(0, 3, (4, len(STATES)))
    expected = np.zeros_like(scores)
    for path in itertools.product(range(len(STATES)), repeat=4):
        if LEGAL_TRANSITIONS[(0, *path[:-1]), path].all() and remove_type(STATES[path[-1]]) not in (
            "BE",
            "IE",
        ):
            weight = scores[range(4), path].sum() + crf.transitions[path[:-1], path[1:]].sum()
            expected[range(4), path] += np.exp(weight)
    assert crf.compute_marginals(scores, np.array([0, 4])) == pytest.approx(
        expected / expected[0].sum(), abs=1e-5
    )


@given(st.lists(st.integers(0, 70), min_size=1, max_size=6).filter(any))
def test_packing_outputs_each_word_once_and_advances_one_word_a_step(turn_lengths):
    turn_bounds = np.cumsum([0, *turn_lengths])
    packed = PackedSequences.pack(turn_bounds, 20, 4)
    assert packed.word_indices.take(packed.output_indices).tolist() == [list(range(turn_bounds[-1]))] * 2
    assert (packed.output_indices % 2 == [[0], [1]]).all()
    assert len(packed.step_bounds) <= 20
    for (previous_start, _), (start, end) in itertools.pairwise(packed.step_bounds):
        previous_words = packed.word_indices[previous_start:][: end - start]
        assert (packed.word_indices[start:end] == previous_words + [1, -1]).all()


def test_extreme_scores_give_finite_marginals():
    scores = np.random.default_rng(0).normal(0, 200, (500, len(STATES)))
    marginals = load_model("en").crf.compute_marginals(scores, np.array([0, 3, 500]))
    assert marginals.sum(axis=1) == pytest.approx(1, abs=1e-5)


@given(
    st.lists(st.lists(st.sampled_from(["a", "uh", "b"]), max_size=9), min_size=1, max_size=4),
    st.integers(0, 99),
)
def test_any_marginals_give_legal_labels_within_turns(turns, seed):
    texts = [" ".join(turn) for turn in turns]
    tokens, features = tokenize(*texts), build_features(*texts)
    marginals = np.random.default_rng(seed).dirichlet([0.3] * len(STATES), len(features)).astype(np.float32)
    labels = [LABELS[label] for label in decode_labels(features, len(tokens), marginals, 0.5).labels]
    bracketed_count = 0
    for start, end in itertools.pairwise(tokens.turn_bounds):
        bracketed_count += sum(bracket.end - bracket.start for bracket in from_labels(labels[start:end]))
    assert bracketed_count == sum(label != "O" for label in labels)


@pytest.mark.parametrize("method", ["crf", "full"])
def test_a_turn_has_the_same_probabilities_alone_and_in_a_batch(method):
    model, texts = load_model("en"), [" ".join(utterance.words) for utterance in generate_corpus()[:80]]
    texts += ["", " ".join(texts[:30]), "uh"]
    single_probabilities = np.concatenate(
        [model.detect(tokenize(text), method).probability for text in texts]
    )
    assert model.detect(tokenize(*texts), method).probability == pytest.approx(single_probabilities, abs=1e-3)
