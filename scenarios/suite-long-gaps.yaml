# Six minutes of setup before each case outlast the 5-minute lifetime.
name: Suite with slow setup
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200, setup: 6m}
prompt:
  - {name: shared, tokens: 3000, cache: true}
  - {name: case, tokens: 400, per: case}
variants:
  one hour: {prompt.shared.cache: 1h}
