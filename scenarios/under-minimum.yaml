# Haiku 4.5 silently ignores a breakpoint under 4,096 tokens. A longer prompt is the cheaper one.
name: Prefix under the minimum
model: claude-haiku-4-5
duration: 7d
traffic: {kind: poisson, rate: 20/m}
prompt:
  - {name: instructions, tokens: 3400, cache: true}
  - {name: text, tokens: 300, per: request}
output_tokens: 5
variants:
  padded: {prompt.instructions.tokens: 4096}
