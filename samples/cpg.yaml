# CpG islands. Each state emits its own base, so the transitions see pairs of bases: G follows C
# 27% of the time in an island and 5% outside. The numbers are round ones typical of mammals, with
# islands of 1,000 bases every 100,000; `hmmcli train-em --init` fits them to a genome.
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
  "island:A": [0.17982, 0.27972, 0.41958, 0.11988, 0.00032, 0.00018, 0.00025, 0.00025]
  "island:C": [0.16983, 0.36963, 0.26973, 0.18981, 0.00034, 0.00026, 0.00005, 0.00035]
  "island:G": [0.15984, 0.33966, 0.37962, 0.11988, 0.00028, 0.00021, 0.00026, 0.00025]
  "island:T": [0.07992, 0.35964, 0.37962, 0.17982, 0.00021, 0.00021, 0.00026, 0.00032]
  "background:A": [0.0000018, 0.0000028, 0.0000042, 0.0000012, 0.3199968, 0.1799982, 0.2499975, 0.2499975]
  "background:C": [0.0000017, 0.0000037, 0.0000027, 0.0000019, 0.3399966, 0.2599974, 0.0499995, 0.3499965]
  "background:G": [0.0000016, 0.0000034, 0.0000038, 0.0000012, 0.2799972, 0.2099979, 0.2599974, 0.2499975]
  "background:T": [0.0000008, 0.0000036, 0.0000038, 0.0000018, 0.2099979, 0.2099979, 0.2599974, 0.3199968]
emissions:
  "island:A": {A: 1}
  "island:C": {C: 1}
  "island:G": {G: 1}
  "island:T": {T: 1}
  "background:A": {A: 1}
  "background:C": {C: 1}
  "background:G": {G: 1}
  "background:T": {T: 1}
