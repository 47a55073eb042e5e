"""How messages name options to a user of the command line."""

import shlex

from cachecast.core.wording import Wording


class CommandLine(Wording):
    """Spells options as they are typed in a shell."""

    def option(self, keyword: str) -> str:
        """Returns the option that stands for this keyword of the API."""
        return f"--{keyword.replace('_', '-')}"

    def setting(self, key: str, value: str) -> str:
        """Returns the option that gives a dotted key this value."""
        return f"--set {shlex.quote(f'{key}={value}')}"

    def command(self, name: str) -> str:
        """Returns the command line of this name."""
        return f"`cachecast {name}`"
