"""Slot-filling dialogue (Kim, Kim and Kim, 2011): from a corpus to evaluated strategies."""

from ddplan.domains.dialogue.slot_filling.corpus import load_corpus
from ddplan.domains.dialogue.slot_filling.evaluators import (
    bias_variance,
    corpus_correlation,
    cross_model,
)
from ddplan.domains.dialogue.slot_filling.fitted import Fitted, fit, load_fitted
from ddplan.domains.dialogue.slot_filling.labelling import Corpus, label
from ddplan.domains.dialogue.slot_filling.manager import DialogueManager
from ddplan.domains.dialogue.slot_filling.report import write_study
from ddplan.domains.dialogue.slot_filling.rules import Rewards
from ddplan.domains.dialogue.slot_filling.settings import Settings, read_settings
from ddplan.domains.dialogue.slot_filling.strategies import Call, model_for, plan
from ddplan.domains.dialogue.slot_filling.studies import Study, study
from ddplan.domains.dialogue.slot_filling.synthetic import synthetic_corpus
from ddplan.domains.dialogue.slot_filling.users import USER_MODELS, Events, UserModel

__all__ = [
    "USER_MODELS",
    "Call",
    "Corpus",
    "DialogueManager",
    "Events",
    "Fitted",
    "Rewards",
    "Settings",
    "Study",
    "UserModel",
    "bias_variance",
    "corpus_correlation",
    "cross_model",
    "fit",
    "label",
    "load_corpus",
    "load_fitted",
    "model_for",
    "plan",
    "read_settings",
    "study",
    "synthetic_corpus",
    "write_study",
]
