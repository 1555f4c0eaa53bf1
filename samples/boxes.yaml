# Boxes and balls, with the parameters of 李航, 统计学习方法, chapter 10.
states: [box1, box2, box3]
symbols: [red, white]
start: [0.2, 0.4, 0.4]
transitions: # a row for each state that is left
  box1: {box1: 0.5, box2: 0.2, box3: 0.3}
  box2: {box1: 0.3, box2: 0.5, box3: 0.2}
  box3: {box1: 0.2, box2: 0.3, box3: 0.5}
emissions:
  box1: {red: 0.5, white: 0.5}
  box2: {red: 0.4, white: 0.6}
  box3: {red: 0.7, white: 0.3}
