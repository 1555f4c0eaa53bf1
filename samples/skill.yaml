# Knowledge tracing. A pupil who knows the skill slips one time in ten and never forgets it;
# training learns the rest.
version: 2
states: [learning, known]
symbols: [right, wrong]
start: [0.7, 0.3]
transitions:
  learning: [0.8, 0.2]
  known: [0, 1]
emissions:
  learning: [0.3, 0.7]
  known: [0.9, 0.1]
fixed: [[emissions, known, wrong]]
