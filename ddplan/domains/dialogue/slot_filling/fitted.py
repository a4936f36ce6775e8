"""The numbers of one user and one recogniser, and the file that holds them without the corpus."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.labelling import Labeller
from ddplan.domains.dialogue.slot_filling.settings import MAX_ACTIONS, Settings
from ddplan.domains.dialogue.slot_filling.users import Events, Table, UserModel
from ddplan.model import ModelError
from ddplan.policy.atomic import replacing

FORMAT, VERSION = "ddplan slot filling", 1


@dataclass(frozen=True, eq=False)
class Fitted:
    name: str
    settings: Settings
    actions: list[str]
    """The greeting first, and the hangup last."""
    responses: Table
    """A table, as in `Events`."""
    recognition: list[Table]

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {"format": FORMAT, "version": VERSION, "name": self.name, "actions": self.actions}
        content |= {"settings": self.settings.as_dict(), "responses": self.responses.tolist()}
        content["recognition"] = [table.tolist() for table in self.recognition]
        with replacing(path) as file:
            file.write(json.dumps(content).encode())


def fit(events: Events, user: UserModel, random: np.random.Generator | None = None) -> Fitted:
    """The posterior means; or, given a generator, a draw from the posterior."""
    tables = events.user_table(user, random), events.recognition(random)
    return Fitted(user.name, events.settings, events.actions, *tables)


def load_fitted(path: str | os.PathLike[str]) -> Fitted:
    try:
        content = json.loads(Path(path).read_bytes())
        if content["format"] == FORMAT and content["version"] != VERSION:
            raise ModelError("its format needs a later ddplan")
        settings, actions = Settings.from_dict(content["settings"]), content["actions"]
        responses = np.array(content["responses"], float)
        recognition = [np.array(table, float) for table in content["recognition"]]
        count, size, labeller = len(actions), len(rules.RESPONSES), Labeller(settings)
        whole = len(settings.slots), count, count, len(rules.PROGRESS), 2, size
        if (
            content["format"] != FORMAT
            or count > MAX_ACTIONS
            or actions
            != [rules.GREETING, *map(labeller.checked_action, actions[1:-1]), rules.HANGUP]
            or np.broadcast_to(responses, whole).size != math.prod(whole)
            or responses.ndim != len(whole)
            or len(recognition) != len(settings.slots)
        ):
            raise ValueError
        return Fitted(str(content["name"]), settings, actions, responses, recognition)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(
            f"{path}: this is not a fitted slot-filling model, or is damaged"
        ) from None
