"""Every kind of traffic, by the name that scenarios use."""

from typing import Annotated

from cachecast.traffic.base import Traffic
from cachecast.traffic.ci_suite import CiSuite
from cachecast.traffic.conversations import Conversations
from cachecast.traffic.open_kinds import AS_GIVEN, OPEN_KINDS, one_of
from cachecast.traffic.workers import Workers

KINDS = OPEN_KINDS | {"ci_suite": CiSuite, "workers": Workers, "conversations": Conversations}
AnyTraffic = Annotated[Traffic, one_of(KINDS), AS_GIVEN]
