# A judge grades 50 transcripts on 5 criteria, 3 times each. Criterion by criterion, a transcript
# has expired before its next use. Case by case, the workers race to write it, unless one goes first.
name: Judge on a matrix
model: claude-sonnet-4-6
traffic:
  kind: ci_suite
  cases: 50
  across: {criterion: 5, repeat: 3}   # each case is sent once per combination
  order: [criterion, repeat, case]    # from the outermost loop
  workers: 4
output_tokens: 1500
prompt:
  - {name: instructions, tokens: 1200, cache: true}
  - {name: transcript, tokens: 4000, per: case, cache: true}
  - {name: rubric, tokens: 300, per: criterion}
variants:
  by case: {traffic.order: [case]}    # the loops that are left out go inside
  by case, primed: {traffic.order: [case], traffic.prime: case}
