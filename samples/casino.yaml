# A casino that now and then swaps in a loaded die, with the parameters of Durbin et al. (1998).
unit: chars # each digit is a roll
states: [fair, loaded]
symbols: [1, 2, 3, 4, 5, 6]
start: [0.5, 0.5]
transitions:
  fair: {fair: 0.95, loaded: 0.05}
  loaded: {fair: 0.1, loaded: 0.9}
emissions:
  fair: [1/6, 1/6, 1/6, 1/6, 1/6, 1/6]
  loaded: [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]
