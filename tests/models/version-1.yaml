# Every key of format version 1. Never edit it: each later hmmcli must open it as it is.
version: 1
unit: chars
training:
  method: supervised
  smoothing: auto
states: [B, "no"]
symbols: [a, "010"]
start: {B: 1.0}
transitions:
  B: {B: 0.5, "no": 0.25}
  "no": {"no": 0.9}
end: {B: 0.25, "no": 0.1}
emissions:
  B: {a: 0.5}
  "no":
    - 0.25
    - 0.5
unknown:
  any: {B: 0.1, "no": 0.24999}
  "lower *ing": {B: 0.2}
  "like a": {B: 0.1}
  "uncased2 中*": {B: 0.1}
  capital-hyphen: {"no": 1.0e-05}
