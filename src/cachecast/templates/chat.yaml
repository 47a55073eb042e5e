# A chat product. Put in your own numbers, then: cachecast run
name: My chat
model: claude-sonnet-4-6          # `cachecast models` lists the others
traffic:
  kind: conversations
  rate: 300/day                   # new conversations
  turns: {exponential: 6}
  think: {lognormal: {median: 45s, p90: 8m}}    # from the end of a reply to the next message
prompt:                           # in the order sent
  - {name: system, role: system, tokens: 4000, cache: true}
  - {name: history, adds: {exponential: 150}, cache: true}  # each turn adds the reply and this
output_tokens: {exponential: 400}
variants:                         # the same traffic, with other choices
  long head: {prompt.system.cache: 1h}
  one hour: {prompt.system.cache: 1h, prompt.history.cache: 1h}
