# Entries exist only at breakpoints. One in the varying part is written each time and never read.
name: Breakpoint in the varying part
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: shared, tokens: 3000}
  - {name: case, tokens: 400, per: case, cache: true}
variants:
  both: {prompt.shared.cache: true}
  moved: {prompt.shared.cache: true, prompt.case.cache: false}
