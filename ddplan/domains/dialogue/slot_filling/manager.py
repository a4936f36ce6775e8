"""A strategy at work in a dialogue system."""

import contextlib
import json
import os
from collections.abc import Hashable, Iterable

from ddplan.domains.dialogue.corpora import parse_acts
from ddplan.domains.dialogue.record import Act
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.fitted import load_fitted
from ddplan.domains.dialogue.slot_filling.labelling import Labeller
from ddplan.domains.dialogue.slot_filling.settings import Settings
from ddplan.domains.dialogue.slot_filling.strategies import Call, model_for, slots_of
from ddplan.model import ModelError
from ddplan.policy import MdpPolicy, PomdpPolicy, load_policy


class DialogueManager:
    """Say `prompt`, then `hear` what is recognised, until `is_over`. A policy can be shared."""

    def __init__(self, policy: MdpPolicy | PomdpPolicy, settings: Settings | None = None) -> None:
        if not (slots := slots_of(policy.model)):
            raise ModelError(f"{policy.model.name} is not a slot-filling model")
        self.policy, self.settings = policy, settings or Settings(slots)
        self._labeller = Labeller(self.settings)
        self.reset()

    @classmethod
    def load(
        cls, model: str | os.PathLike[str], policy: str | os.PathLike[str]
    ) -> "DialogueManager":
        """From a fitted model's file, and that of its MDP's or its POMDP's policy."""
        fitted = load_fitted(model)
        with contextlib.suppress(ModelError):  # A policy opens only with its own model.
            return cls(load_policy(policy, model_for(fitted, "mdp")), fitted.settings)
        return cls(load_policy(policy, model_for(fitted, "pomdp")), fitted.settings)

    def reset(self) -> None:
        """Begin a new dialogue."""
        self.values: dict[str, str] = {}
        """Each slot's latest value. One that the user rejects is dropped."""
        self.call = Call.first(self.policy, self.settings.slots)
        self._action = self._chosen(self.call)

    @property
    def prompt(self) -> list[Act]:
        """The system's acts. A confirmation carries the value, or None if none has been heard."""
        acts = rules.acts_of(self._action, self.settings.slots)
        confirms = (rules.IMPLICIT, rules.EXPLICIT)
        return [
            act._replace(value=self.values.get(act.slot or "")) if act.name in confirms else act
            for act in acts
        ]

    @property
    def is_over(self) -> bool:
        return self._action == rules.HANGUP

    def beliefs(self) -> dict[str, dict[Hashable, float]]:
        return self.call.beliefs()

    def hear(self, acts: str | Iterable[Act | tuple[str, ...]]) -> list[Act]:
        """Take in the answer to `prompt`, and return the next one. Unknown acts are passed over."""
        if self.is_over:
            raise ModelError("the dialogue is over; `reset` begins another")
        given = parse_acts(acts) if isinstance(acts, str) else [Act(*act) for act in acts]
        prompt = self.prompt
        answer = self._labeller.answer(prompt, given)
        heard = self._labeller.responses(prompt, answer)
        call = self.call.after(self._action, heard)
        self.call, self._action = call, self._chosen(call)
        for slot, response in zip(self.settings.slots, heard, strict=True):
            if response in (rules.REJECT, rules.NO):
                self.values.pop(slot, None)
        for name, named, value in answer:
            if (
                named in self.settings.slots
                and value is not None
                and name in ("inform", *rules.GIVING)
            ):
                self.values[named] = value
        return self.prompt

    def save(self) -> str:
        """The dialogue so far, as JSON."""
        return json.dumps({"turns": self.call.turns, "values": self.values})

    def restore(self, saved: str | bytes) -> None:
        """Go on from what `save` gave, with the same model and policy."""
        call = Call.first(self.policy, self.settings.slots)
        try:
            content = json.loads(saved)
            values = {slot: str(value) for slot, value in content["values"].items()}
            for action, heard in content["turns"]:
                if action != self._chosen(call) or not set(heard) <= set(rules.RESPONSES):
                    raise ValueError
                call = call.after(action, heard)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError("this is not a dialogue that was saved with this strategy") from None
        self.call, self.values, self._action = call, values, self._chosen(call)

    def _chosen(self, call: Call) -> str:
        return rules.HANGUP if len(call.turns) >= self.settings.max_turns else call.action()
