"""The model, the tier and the host of each row of a table."""

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Ints
from cachecast.logs.addresses import address_of
from cachecast.logs.models import LoggedModel
from cachecast.logs.reading import Reading
from cachecast.logs.replies import OPENROUTER, OPENROUTER_ID
from cachecast.logs.rows import keys_of
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.tiers import BATCH, tier_of
from cachecast.providers import hosts

_ROLES = ("provider", "address", "service_tier", "speed", "inference_geo", "region")


def models_in(columns: UsageColumns, reading: Reading) -> Ints:
    """Returns each row's number in `reading.models`, which stands for a name, a tier and a host."""
    fields = {role: columns.text(role) for role in _ROLES if columns.has(role)}
    is_batch = columns.is_true("batch") | columns.matches("billing", "(?i)batch")
    is_routed = columns.matches("id", f"^{OPENROUTER_ID}")
    is_flex = columns.matches("billing", "(?i)^flex$")
    # Each distinct combination is looked up once, at its first row.
    combinations = (is_batch + 2 * is_routed + 4 * is_flex).astype(np.uint64)
    for column in (columns.model_keys, *map(keys_of, fields.values())):
        combinations = keys.mix(combinations, column)
    fields["model"] = columns.model()
    _, first_rows, which = np.unique(combinations, return_index=True, return_inverse=True)
    numbers = []
    for row in first_rows.tolist():
        said = {role: column[row] for role, column in fields.items()}
        service_tier = BATCH if is_batch[row] else said.get("service_tier")
        if not service_tier and is_flex[row]:
            service_tier = "flex"
        tier = tier_of(service_tier, said.get("speed"), said.get("inference_geo"))
        host = OPENROUTER if is_routed[row] else _host(said, columns.layout.host)
        numbers.append(reading.models[LoggedModel(said["model"], tier, host)])
    return np.array(numbers, np.int64)[which]


def _host(said: dict[str, str | None], of_format: str | None) -> str | None:
    """Returns the host. An address overrules the provider, which may only name the kind of API."""
    address = address_of(said.get("address"))
    host = of_format or address.known_host or said.get("provider")
    region = address.region or said.get("region")
    if region and hosts.known_name(str(host).lower()) in ("vertex", "bedrock"):
        return f"{host}/{region}"
    return host
