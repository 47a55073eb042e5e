"""The statuses with which the program ends, other than 0 for success."""

EXPECT_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
