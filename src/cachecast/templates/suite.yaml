# A test suite whose cases share a prompt. Put in your own numbers, then: cachecast run
name: My suite
model: claude-sonnet-4-6          # `cachecast models` lists the others
traffic:
  kind: ci_suite
  cases: 200
  workers: 8                      # they start together, so each of them writes
  setup: 2s                       # the pause before each case
prompt:                           # in the order sent
  - {name: shared, tokens: 3000, cache: true}   # cache: a breakpoint at its end
  - {name: case, tokens: 400, per: case}        # per: what makes its content differ
output_tokens: 100
variants:                         # the same traffic, with other choices
  primed: {traffic.prime: true}   # the first case runs alone
