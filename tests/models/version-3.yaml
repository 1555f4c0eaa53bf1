version: 3
states: [well, ill]
symbols: [low, normal, high]
start: {well: 0.8, ill: 0.2}
transitions:
  well: {well: 0.9, ill: 0.1}
  ill: {well: 0.3, ill: 0.7}
effects:
  start:
    sex:
      reference: female
      categories:
        male: {ill: -0.4}
  transitions:
    age:
      reference: 60.0
      slope:
        well: {ill: 0.05}
        ill: {well: -0.02}
bin_edges: [36.0, 37.5]
emissions:
  well: {low: 0.15, normal: 0.8, high: 0.05}
  ill: {low: 0.1, normal: 0.3, high: 0.6}
