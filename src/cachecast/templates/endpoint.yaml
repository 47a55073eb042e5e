# An endpoint with a long fixed prompt. Put in your own numbers, then: cachecast run
name: My endpoint
model: claude-sonnet-4-6          # `cachecast models` lists the others
duration: 30d
traffic:
  kind: poisson                   # or steady, bursty, mmpp, workers, trace
  rate: 5000/month
  # profile: business_hours
prompt:                           # in the order sent
  - {name: system, tokens: 20k, cache: true}    # cache: a breakpoint at its end
  - {name: question, tokens: 200, per: request} # per: what makes its content differ
output_tokens: 300
assumed_hit_rate: 90%             # your guess, shown beside the simulation
variants:                         # the same traffic, with other choices
  one hour: {prompt.system.cache: 1h}
