"""Every kind of traffic, by the name that scenarios use."""

from typing import Annotated

from cachecast.traffic.arrivals.kinds import AS_GIVEN, OPEN_KINDS, one_of
from cachecast.traffic.base import Traffic
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.closed_loops.workers import Workers
from cachecast.traffic.conversations.kind import Conversations

KINDS = OPEN_KINDS | {"ci_suite": CiSuite, "workers": Workers, "conversations": Conversations}
AnyTraffic = Annotated[Traffic, one_of(KINDS), AS_GIVEN]
