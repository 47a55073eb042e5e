"""From requests to stops: a scenario's segments, histories, and the index of logged prefixes."""
