# Search, support chat and an agent, which share three caches: about 130,000 requests a week.
name: Platform
model: claude-sonnet-5
duration: 7d
populations:
  customer: {count: 400, zipf: 1}
routing: {caches: 3, by: random}
output_tokens: {exponential: 300}
workloads:
  search:
    traffic: {kind: poisson, rate: 7500/day, profile: business_hours}
    prompt:
      - {name: instructions, role: system, tokens: 2500, cache: true, pinned: true}
      - {name: glossary, role: system, tokens: 6000, per: customer, cache: true}
      - {name: passages, tokens: {lognormal: {median: 2500, p90: 7000}}, per: request}
      - {name: query, tokens: 60, per: request, pinned: true}
  support:
    traffic:
      kind: conversations
      arrivals: {kind: poisson, rate: 700/day, profile: business_hours}
      turns: {exponential: 5}
      think: {lognormal: {median: 1m, p90: 10m}}
    prompt:
      - {name: policy, role: system, tokens: 5000, cache: true}
      - {name: account, role: system, tokens: 2000, per: customer, cache: true}
      - {name: dialogue, adds: {exponential: 120}, cache: true}
  agent:
    traffic:
      kind: conversations
      arrivals: {kind: poisson, rate: 70/day, profile: business_hours}
      turns: {exponential: 7}
      think: {lognormal: {median: 2m, p90: 20m}}
      tools: &tools
        steps: {exponential: 9}
        gap: {lognormal: {median: 3s, p90: 25s}}
        result: {lognormal: {median: 500, p90: 2500}}
      subagents:
        research:
          chance: 12%
          count: 2
          tools: {<<: *tools, steps: {exponential: 18}}
          prompt:
            - {name: brief, role: system, tokens: 8000, cache: true}
            - {name: notes, adds: 400, cache: true}
    prompt:
      - {name: toolbox, role: system, tokens: 20k, cache: true}
      - {name: steps, adds: 250, cache: true, compact: {at: 150k, to: 25k, summary: 3k}}
variants:
  by customer: {routing.by: customer}
  one cache: {routing.caches: 1}
