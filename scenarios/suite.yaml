# A regression suite: 200 cases share a 3,000-token prompt. One case writes it and 199 read it.
name: Regression suite
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: shared, tokens: 3000, cache: true}
  - {name: case, tokens: 400, per: case}
