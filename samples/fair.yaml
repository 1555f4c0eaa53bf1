# One fair die, to set beside the casino's two.
unit: chars
states: [fair]
symbols: ["1", "2", "3", "4", "5", "6"]
start: [1]
transitions: [[1]]
emissions: [[1/6, 1/6, 1/6, 1/6, 1/6, 1/6]]
