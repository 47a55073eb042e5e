# A 20,000-token prompt at 100,000 requests a month. Gaps average 26 s, so it is nearly always warm.
name: Busy endpoint
model: claude-sonnet-4-6
traffic: {kind: poisson, rate: 100k/month}
prompt:
  - {name: system, tokens: 20k, cache: true}
assumed_hit_rate: 90%
