# A gateway for many tenants. Put in your own numbers, then: cachecast run --by tenant
name: My gateway
model: claude-sonnet-4-6          # `cachecast models` lists the others
duration: 7d
populations:
  tenant: {count: 200, zipf: 1.1} # a few are busy and most are quiet
routing: {caches: 4, by: random}  # deployments that do not share a cache
traffic: {kind: poisson, rate: 300/h}
prompt:                           # in the order sent
  - {name: platform, tokens: 2000, cache: true}
  - {name: instructions, tokens: 6000, per: tenant, cache: true}
  - {name: question, tokens: 300, per: request}
output_tokens: 200
variants:                         # the same traffic, with other choices
  sticky: {routing.by: tenant}
