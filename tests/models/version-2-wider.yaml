# Transitions in their back-off form. Never edit it: each later hmmcli must open it as it is.
version: 2
states: [a, b]
symbols: [x]
start: [1, 0]
transitions:
  a: [{a: 0.5}, 0.5]
  b: {a: 1}
wider: {a: 0.2, b: 0.8}
emissions: [[1], [1]]
