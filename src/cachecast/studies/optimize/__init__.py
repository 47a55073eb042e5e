"""`optimize`: the cheapest configuration, with the simulator as the judge."""
