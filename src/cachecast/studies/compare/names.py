"""The models that the user asks to have compared."""

from collections.abc import Iterable, Sequence

from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.providers import catalogue
from cachecast.scenario.parts import Part
from cachecast.studies.compare.moving import is_on

_MOST_MODELS = 20


def model_names(models: str | Iterable[str]) -> list[str]:
    """Returns each name once, from a list or from text with commas. Raises InputError if none."""
    texts = [models] if isinstance(models, str) else list(map(str, models))
    names = dict.fromkeys(name.strip() for text in texts for name in text.split(","))
    names.pop("", None)
    if not 0 < len(names) <= _MOST_MODELS:
        raise InputError(f"{option('models')}: name from 1 to {_MOST_MODELS}, with commas between")
    return list(names)


def check_names(names: list[str], parts: Sequence[Part] = ()) -> None:
    """Raises InputError for a model that is neither listed nor described by one of the parts."""
    for name in names:
        if any(is_on(part, name) for part in parts):
            continue
        try:
            catalogue.resolve(name)
        except InputError as error:
            known_part = str(error).partition(" To describe your own")[0]
            raise InputError(f"{option('models')}: {known_part}") from None
