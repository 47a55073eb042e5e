# The case comes before the shared rubric, so no two requests start alike.
name: Suite with the case first
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: case, tokens: 400, per: case}
  - {name: shared, tokens: 3000, cache: true}
variants:
  shared first:
    prompt:
      - {name: shared, tokens: 3000, cache: true}
      - {name: case, tokens: 400, per: case}
