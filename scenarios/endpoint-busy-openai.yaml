# The busy endpoint on GPT-4o, which caches by itself: writes are free, and reads are half price.
name: Busy endpoint on OpenAI
model: gpt-4o
traffic: {kind: poisson, rate: 100k/month}
prompt:
  - {name: system, tokens: 20k}
assumed_hit_rate: 90%
