"""The dialogue as a POMDP, as an MDP, and as a world to run either's strategy in.

Each slot has a response, a progress and, if the user model reads one, a goal. The MDP's are those
that the recognised responses would give if they were true, and their names begin with "believed_".
"""

import functools
from collections.abc import Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.fitted import Fitted
from ddplan.domains.dialogue.slot_filling.rules import HANGUP, NULL, PROGRESS, RESPONSES
from ddplan.model import Model, ModelBuilder

NAME = "slot-filling"
STAGES = FIRST, GOING, OVER = "first", "going", "over"
BELIEVED = "believed_"


def pomdp(fitted: Fitted) -> Model:
    return _Dialogue(fitted, is_world=False).with_recognition()


def world(fitted: Fitted) -> Model:
    """The POMDP, with every variable that any user model's MDP strategy reads."""
    return _Dialogue(fitted, is_world=True).with_recognition()


def mdp(fitted: Fitted) -> Model:
    return _Dialogue(fitted, is_world=False).without_recognition()


class _Dialogue:
    def __init__(self, fitted: Fitted, is_world: bool) -> None:
        self._fitted, self._is_world = fitted, is_world
        self._slots, self._turns = fitted.settings.slots, fitted.actions[:-1]
        self._has_goal = is_world or fitted.responses.shape[4] > 1
        name = f"{NAME} ({fitted.name})"
        self._builder = builder = ModelBuilder(name, discount=fitted.settings.discount)
        self._action = builder.actions(*fitted.actions)
        self._stage = builder.state("stage", STAGES, start=FIRST)
        self._is_over = self._stage.indicator(OVER)
        builder.transition(self._stage, {OVER: OVER, ...: GOING}, given=self._stage)
        builder.transition(self._stage, OVER, when=HANGUP)
        self._previous = None
        if is_world or fitted.responses.shape[2] > 1:
            self._previous = previous = builder.state("previous", fitted.actions, start=HANGUP)
            for action in fitted.actions:
                table = {OVER: HANGUP, ...: action}
                builder.transition(previous, table, given=self._stage, when=action)

    def with_recognition(self) -> Model:
        builder = self._builder
        responses, goals, progress = self._declare("")
        said = [response.next for response in responses]
        for slot, response in enumerate(responses):
            for action in self._turns:
                table = self._user(slot, action, said[slot], progress[slot], goals[slot])
                builder.transition(response, self._unless_over(table, said[slot]), when=action)
            builder.transition(response, NULL, when=HANGUP)
        heard = [builder.observation(f"heard.{slot}", RESPONSES) for slot in self._slots]
        for slot, observation in enumerate(heard):
            table = self._recogniser(slot, said, observation)
            builder.observe(observation, self._unless_over(table, observation))
            builder.observe(observation, NULL, when=HANGUP)
        self._track("", said, goals, progress)
        if self._is_world:
            self._track(BELIEVED, heard, *self._declare(BELIEVED, has_responses=False)[1:])
        return self._paying(progress)

    def without_recognition(self) -> Model:
        """What is heard is taken as true, and drawn with the true responses summed out."""
        builder, manager = self._builder, self._builder.manager
        responses, goals, progress = self._declare(BELIEVED)
        heard = [response.next for response in responses]
        said = [manager.variable(f"true.{slot}", RESPONSES) for slot in self._slots]
        for group in self._fitted.settings.groups:
            hearing = add.product(self._recogniser(slot, said, heard[slot]) for slot in group)
            for action in self._turns:
                users = (self._user(i, action, said[i], progress[i], goals[i]) for i in group)
                joint = hearing.multiply_sum(add.product(users), [said[i] for i in group])
                for slot in reversed(group):  # The chain rule.
                    earlier = joint.sum(heard[slot])
                    table = add.where(earlier, joint / earlier, 1 / len(RESPONSES))
                    table, joint = self._unless_over(table, heard[slot]), earlier
                    builder.transition(responses[slot], table, when=action)
        for response in responses:
            builder.transition(response, NULL, when=HANGUP)
        self._track(BELIEVED, heard, goals, progress)
        return self._paying(progress)

    def _declare(
        self, prefix: str, has_responses: bool = True
    ) -> tuple[list[Variable], list[Variable | None], list[Variable]]:
        state, responses, goals, progress = self._builder.state, [], list[Variable | None](), []
        for slot in self._slots:
            if has_responses:
                responses.append(state(f"{prefix}response.{slot}", RESPONSES, start=NULL))
            goals.append(state(f"{prefix}goal.{slot}", start=False) if self._has_goal else None)
            progress.append(state(f"{prefix}progress.{slot}", PROGRESS, start=rules.UNKNOWN))
        return responses, goals, progress

    def _user(
        self, slot: int, action: str, said: Variable, progress: Variable, goal: Variable | None
    ) -> Diagram:
        by_action = self._fitted.responses[slot]
        table = by_action[self._fitted.actions.index(action) if len(by_action) > 1 else 0]
        lengths = zip((self._previous, progress, goal, said), table.shape, strict=True)
        axes = [x for x, length in lengths if x and length > 1]
        return self._builder.manager.from_numpy(table.squeeze(), axes)

    def _recogniser(self, slot: int, said: Sequence[Variable], heard: Variable) -> Diagram:
        [group] = [group for group in self._fitted.settings.groups if slot in group]
        axes = [*(said[other] for other in group), heard]
        return self._builder.manager.from_numpy(self._fitted.recognition[slot], axes)

    def _unless_over(self, table: Diagram, response: Variable) -> Diagram:
        return add.where(self._is_over, response.indicator(NULL), table)

    def _track(
        self,
        prefix: str,
        responses: Sequence[Variable],
        goals: Sequence[Variable | None],
        progress: Sequence[Variable],
    ) -> None:
        """A hangup clears them all, so that a dialogue that is over has just one state."""
        builder = self._builder
        silence, groups = builder.manager.constant(1), self._fitted.settings.groups
        for number, group in enumerate(groups, 1):  # Gathered group by group, in small tables.
            so_far = f".{number}" * (number < len(groups))
            spoke = builder.state(f"{prefix}spoke{so_far}", start=False)
            silence = add.product([silence, *(responses[slot].indicator(NULL) for slot in group)])
            builder.transition(spoke, (1 - silence) * (1 - self._is_over))
            builder.transition(spoke, False, when=HANGUP)
            silence = spoke.next.indicator(False)
        for slot, (response, goal, own) in enumerate(zip(responses, goals, progress, strict=True)):
            by_act: dict[str, list[str]] = {}
            for action in self._turns:
                by_act.setdefault(rules.slot_acts(action, self._slots)[slot], []).append(action)
            for act, actions in by_act.items():
                table = builder.manager.from_numpy(
                    _moves(act), [own, response, spoke.next, own.next]
                )
                table = add.where(self._is_over, own.next.indicator(rules.UNKNOWN), table)
                builder.transition(own, table, when=actions)
            builder.transition(own, rules.UNKNOWN, when=HANGUP)
            if goal:
                gives = response.select(lambda value: value in rules.GIVING)
                builder.transition(goal, goal.indicator().maximum(gives) * (1 - self._is_over))
                builder.transition(goal, False, when=HANGUP)

    def _paying(self, progress: Sequence[Variable]) -> Model:
        builder, rewards = self._builder, self._fitted.settings.rewards
        for action in self._fitted.actions:
            by_stage = [rewards.for_turn(action, True), rewards.for_turn(action, False), 0]
            builder.reward(by_stage, given=self._stage, when=action, name="turns")
            for act, own in zip(rules.slot_acts(action, self._slots), progress, strict=True):
                if any(paid := [rewards.for_slot(action, act, value) for value in PROGRESS]):
                    name = "filled slots" if action == HANGUP else "inappropriate acts"
                    builder.reward(own.select(paid) * (1 - self._is_over), when=action, name=name)
        return builder.build()


@functools.cache
def _moves(act: str) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    """By progress, response, whether the user spoke, and next progress."""
    after = [
        [
            [rules.advanced(now, act, response, spoke) for spoke in (False, True)]
            for response in RESPONSES
        ]
        for now in PROGRESS
    ]
    return np.array(after)[..., None] == np.array(PROGRESS)
