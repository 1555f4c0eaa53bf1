# CpG islands. Each state emits its own base, so the transitions see pairs of bases: G follows C
# 29% of the time in an island and 5% outside. The numbers are round ones typical of mammals, with
# islands of 1,000 bases every 100,000; `hmmcli train-em --init` fits them to a genome.
# The likeliest loop lies in the background, so that a path crosses a run of N there.
unit: chars
states:
  - "island:A"
  - "island:C"
  - "island:G"
  - "island:T"
  - "background:A"
  - "background:C"
  - "background:G"
  - "background:T"
symbols: [A, C, G, T]
start: [0.0025, 0.0025, 0.0025, 0.0025, 0.2475, 0.2475, 0.2475, 0.2475]
transitions:
  "island:A": [0.17982, 0.27972, 0.41958, 0.11988, 0.00033, 0.00017, 0.00025, 0.00025]
  "island:C": [0.17982, 0.31968, 0.28971, 0.20979, 0.00034, 0.00026, 0.00005, 0.00035]
  "island:G": [0.17982, 0.34965, 0.31968, 0.14985, 0.00028, 0.00021, 0.00026, 0.00025]
  "island:T": [0.07992, 0.35964, 0.37962, 0.17982, 0.00021, 0.00021, 0.00025, 0.00033]
  "background:A": [0.0000018, 0.0000028, 0.0000042, 0.0000012, 0.3299967, 0.1699983, 0.2499975, 0.2499975]
  "background:C": [0.0000018, 0.0000032, 0.0000029, 0.0000021, 0.3399966, 0.2599974, 0.0499995, 0.3499965]
  "background:G": [0.0000018, 0.0000035, 0.0000032, 0.0000015, 0.2799972, 0.2099979, 0.2599974, 0.2499975]
  "background:T": [0.0000008, 0.0000036, 0.0000038, 0.0000018, 0.2099979, 0.2099979, 0.2499975, 0.3299967]
emissions:
  "island:A": {A: 1}
  "island:C": {C: 1}
  "island:G": {G: 1}
  "island:T": {T: 1}
  "background:A": {A: 1}
  "background:C": {C: 1}
  "background:G": {G: 1}
  "background:T": {T: 1}
