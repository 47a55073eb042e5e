# A timestamp ahead of the shared prompt changes the prefix, so every case pays to write it.
name: Suite with a timestamp
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: now, tokens: 20, every: 1s}
  - {name: shared, tokens: 3000, cache: true}
  - {name: case, tokens: 400, per: case}
variants:
  date only: {prompt.now.every: 1d}
  timestamp last:
    prompt:
      - {name: shared, tokens: 3000, cache: true}
      - {name: case, tokens: 400, per: case}
      - {name: now, tokens: 20, every: 1s}
