# The keys of format version 2, except `wider`. Never edit it: each later hmmcli must open it as it is.
version: 2
unit: chars
columns: {format: [csv], token_column: [base, mark]}
mixed_words: ["0年"]
states: [a, b, c]
start: {a: 0.5, b: 0.5}
transitions:
  a: {a: 0.5, b: 0.25}
  b: {b: 0.5, c: 0.5}
  c: {a: 0.9}
end: {a: 0.25, c: 0.1}
second_order:
  a: {b: [{c: 0.5}, 0.25]}
second_order_end:
  a: {b: 0.25}
min_stay: {a: 2}
fixed: [[start], [transitions, b], [channels, mark, emissions, a, "1"]]
tied: [[b, c]]
channels:
  base:
    symbols: [x, y]
    emissions: [[0.5, 0.25], [0.1, 0.9], [0.1, 0.9]]
    unknown: {any: {a: 0.25}}
    after:
      x: {a: [{y: 0.6}, 0.4]}
    after2:
      x: {y: {a: [1, 0]}}
  mark:
    emissions: {a: {"0": 0.3, "1": 0.7}, b: {"0": 1}, c: {"0": 1}}
