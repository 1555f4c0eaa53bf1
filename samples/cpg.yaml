# CpG islands. Each base depends on the one before: G follows C 30% of the time in an island, and
# 5% outside. The numbers are round ones typical of mammals. To fit them to a genome, count them
# from known islands: hmmcli train-supervised genome.fa --labels islands.bed --context 1
version: 2
unit: chars
states: [island, background]
symbols: [A, C, G, T]
start: [0.01, 0.99]
transitions:
  island: [0.999, 0.001]
  background: [0.00001, 0.99999]
emissions: # at the start of a sequence, and after an N
  island: [0.15, 0.35, 0.35, 0.15]
  background: [0.28, 0.22, 0.22, 0.28]
after:
  A: {island: [0.18, 0.27, 0.43, 0.12], background: [0.32, 0.18, 0.26, 0.24]}
  C: {island: [0.15, 0.37, 0.30, 0.18], background: [0.34, 0.27, 0.05, 0.34]}
  G: {island: [0.16, 0.35, 0.37, 0.12], background: [0.28, 0.22, 0.27, 0.23]}
  T: {island: [0.08, 0.36, 0.37, 0.19], background: [0.20, 0.22, 0.26, 0.32]}
